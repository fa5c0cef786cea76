# A mapper: prints each word with a count of 1, and counts the lines.
{ for (i = 1; i <= NF; i++) print $i "\t1" }
END { print "reporter:counter:input,lines," NR | "cat >&2" }
