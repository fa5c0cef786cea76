# A reducer or combiner: adds up each key's numbers. The lines of one key come together.
function print_total() { printf "%s\t%.0f\n", key, total }

BEGIN { FS = "\t" }
NR > 1 && $1 != key { print_total(); total = 0 }
{ key = $1 ""; total += $2 }  # as text, or the keys 1 and 1.0 would be equal
END { if (NR > 0) print_total() }
