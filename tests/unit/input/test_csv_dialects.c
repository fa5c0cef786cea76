/* CSV as programs and people save it. */
#include "table_cases.h"

#define CLEAN "a:text|b:double\nx|1.5\ny|1200.25"
#define GOOD(file, result)                                                                         \
    {                                                                                              \
        .text = (file), .expected = (result)                                                       \
    }

static const table_case CASES[] = {
    GOOD("a,b\nx,1.5\ny,1200.25\n", CLEAN),
    GOOD("\xef\xbb\xbf\"a\",\"b\"\r\n\"x\",\"1.5\"\r\ny,\"1,200.25\"", CLEAN),
    GOOD("a;b\rx;1,5\ry;1.200,25\r", CLEAN),
    GOOD("a;b\nx;1.5\ny;1200.25\n", CLEAN),
    GOOD("a\tb\nx\t15e-01\ny\t+1200.25\n", CLEAN),
    GOOD("a\tb\nx\t1,5\ny\t1200,25\n", CLEAN),
    GOOD("a|b\nx|1.5\ny|1,200.25\n", CLEAN),
    GOOD("a,b\nx,\"1,5\"\ny,\"1200,25\"\n", CLEAN),
    GOOD("sep=:\r\na:b\r\nx:1.5\r\ny:1200.25\r\n", CLEAN),
    GOOD("Sales\n\na,b\nx,1.5\ny,1200.25\n", CLEAN),
    GOOD("Sales,\n,\na,b\nx,1.5\n,\n\n \ny,1200.25\n,\n", CLEAN),
    GOOD("Sales, March\na;b\nx;1,5\ny;1200,25\n", CLEAN),
    GOOD("Sales\na;b\nx;1,5\ny;1200,25\n", CLEAN),
    GOOD("# one, two, three\n# four\na,b\nx,1.5\ny,1200.25\n", CLEAN),
    GOOD("a,b,,\nx,1.5,,\ny,1200.25\n", CLEAN),
    GOOD("a,b\nx,1.5,\ny,1200.25,\n", CLEAN),
    GOOD(" a , b \nx, 1.5 \n \"y\" , \"1200.25\"\n", CLEAN),
    GOOD("a,b\nx,1.5\n\xef\xbb\xbf"
         "a,b\r\na,b\ny,1200.25\n",
         CLEAN),
    GOOD("a;b\nx;1,5\na;b\ny;1.200,25\n", CLEAN),
    GOOD("Sales, March\nBy:,me,\na,b,c\nx,1,2\ny,3,4\n", "a:text|b:int64|c:int64\nx|1|2\ny|3|4"),
    GOOD("Sales,,\nn,2020,2021\nx,1,2\n", "n:text|2020:int64|2021:int64\nx|1|2"),
    GOOD("n, city\nAnn, Oslo\n", "n:text|city:text\nAnn|Oslo"),
    GOOD("n,city\nAnn, Oslo \n", "n:text|city:text\nAnn| Oslo "),
    GOOD("n;price, EUR\nx;1,5\ny;2,5\n", "n:text|price, EUR:double\nx|1.5\ny|2.5"),
    GOOD("id,tags\n1,a|b|c\n2,d|e|f\n", "id:int64|tags:text\n1|a|b|c\n2|d|e|f"),
    GOOD(",a,a,a_2\n1,2,3,4\n", "1:int64|a:int64|a_3:int64|a_2:int64\n1|2|3|4"),
    GOOD("a,\n1,2\n3,4\n", "a:int64|2:int64\n1|2\n3|4"),
    GOOD("a,b\n5\" pipe,\"x\"\"\n,y\"\n\"\",\n", "a:text|b:text\n5\" pipe|x\"\n,y\n|~"),
    GOOD("", ""),
    GOOD("\n\n", ""),
    GOOD("a,b", "a:text|b:text"),
    GOOD("a\n1\n\n2\n\n", "a:int64\n1\n~\n2\n~"),
    GOOD("a\r\n1\r\na\r\n2\r\n", "a:int64\n1\n2"),
    GOOD("word\nthe\nword\n\"\"\n", "word:text\nthe\nword\n"),
    GOOD("price\n1,5\n2\n2,25\n", "price:double\n1.5\n2\n2.25"),
    GOOD("a,b,c,d\n007,+1,9223372036854775808,1e999\n1,1,1.5,1\n",
         "a:text|b:text|c:text|d:text\n007|+1|9223372036854775808|1e999\n1|1|1.5|1"),
    GOOD("a,b\n-9223372036854775808,nan\n1234567890123456,-inf\n0,-.5\n-12,5.\n",
         "a:int64|b:double\n-9223372036854775808|nan\n1234567890123456|-inf\n0|-0.5\n-12|5"),
    GOOD("a,b,c\nNA,NA,NA\n1,x,\nNULL,NULL,\n\"\",,\n",
         "a:int64|b:text|c:text\n~|NA|NA\n1|x|~\n~|NULL|~\n~|~|~"),
    GOOD("a,b\n\"1,234\",0.5\n", "a:int64|b:double\n1234|0.5"),
    GOOD("a;b\n1.234;0,5\n", "a:int64|b:double\n1234|0.5"),
    GOOD("a;b\n192.168.100.200;x\n10.0.0.1;y\n", "a:text|b:text\n192.168.100.200|x\n10.0.0.1|y"),
    GOOD("a,b\n1.234,x\n", "a:double|b:text\n1.234|x"),
    GOOD("a;b\nx;1\ny;1,234\n", "!t, line 3: '1,234' in column 'b' can be read in two ways"),
    GOOD("a,b\n\"1,2\",1.234\n", "!--decimal"),
    GOOD("a;b\nx;1.234\n", "!--decimal"),
    GOOD("a,b\nx,\"1,234\"\n", "!--decimal"),
    GOOD("a,b;c\nx,y;z\n", "!t, line 1: either ',' or ';' could separate"),
    GOOD("a,b\r\n\"1\r\n\",2\r\n3\r\n4,5\r\n", "!t, line 4: the row '3' has 1 field, but"),
    GOOD("a,b\n1,2\n3,4,5\n6,7\n", "!t, line 3: the row '3,4,5' has 3 fields"),
    GOOD("a,b\n1,2,3\n4,5,6\n", "!t, line 2"),
    GOOD("a,b\nx,y\nu,v,w\n1,2,3\nx,y\n", "!t, line 3"),
    GOOD("name\nAnn\nSmith, J\nDoe, J\n", "!t, line 3"),
    GOOD("name\nAnn\nBob\nSmith, J\nEve\n", "!t, line 4"),
    GOOD("a,b\n1,2\n\"3,4\n5,6\n", "!t, line 3: the row '\"3,4' has a quote that is never closed"),
    GOOD("a,b\n\"1,2\n\"3\",4\n", "!t, line 2: the row '\"1,2' has text after a closing quote"),
    GOOD("\"a,b\n1,2\n", "!never closed"),
    GOOD("a,b\n1,caf\xe9\n", "!t, line 2: 'caf?' in column 'b' is not UTF-8; name the file's enc"),
    GOOD("a,b\n1,x\xc3\n2,\xa9y\n", "!line 2"),
    GOOD("caf\xe9,b\n1,2\n", "!--encoding"),
    {"a,b\n1,caf\xe9\n", "a:int64\n1", .wanted = "a"},
    {"a;b\nx;1,234\n", "a:text\nx", .wanted = "a"},
    {"a;b\nx;1,234\n", "a:text|b:double\nx|1.234", .options = {.decimal = ','}},
    {"a;b\nx;1,234\n", "a:text|b:int64\nx|1234", .options = {.decimal = '.'}},
    {"a b\n\"x y\" 1\n", "a:text|b:int64\nx y|1", .options = {.separator = ' '}},
    {"1,x\n2,y\n", "1:int64|2:text\n1|x\n2|y", .options = {.no_header = true}},
    {"a\tb\n\"x\" y\t\"\n", "a:text|b:text\n\"x\" y|\"", .options = {.no_quotes = true}},
    {"a,b\n,\n\n1,2\n", "a:int64|b:int64\n~|~\n1|2", .options = {.keep_empty_rows = true}},
    {"a,b\n1,2\n3,\"456789\n\n", "!line 3: the row '3,\"456789' is longer than the limit of 8",
     .options = {.record_limit = 8}},
    {"a,b,c\n007,1,TRUE\n+1,2,0\n", "a:int64|b:text|c:bool\n7|1|true\n1|2|false",
     .types = "a=int64, b=text,c=bool"},
    {"a,b\n2000-02-29,1970-01-02T00:00:01.5Z\n1969-12-31,1970-01-01 01:00+01:00\n,2024-03-01\n",
     "a:date|b:timestamp\n11016|86401500000\n-1|0\n~|1709251200000000",
     .types = "a=date,b=timestamp"},
    {"a,b\n\"[1, 2.5]\",\xff\n,x\n", "a:double|b:bytes\n1 2.5|\xff\n~|x",
     .types = "a=double[2],b=bytes"},
    {"a\n\"[1,2,3]\"\n", "!is not a vector", .types = "a=int64[2]"},
    {"a\n1900-02-29\n", "!YYYY-MM-DD", .types = "a=date"},
    {"a\n01/02/2024\n", "!YYYY-MM-DD", .types = "a=date"},
    {"a\n2024-01-01 00:00:00.0000001\n", "!is not a time", .types = "a=timestamp"},
    {"a\n1\n1.5\n", "!line 3: '1.5' in column 'a' is not a 64-bit integer", .types = "a=int64"},
    {"a\n1\nn/a\n", "!line 3: 'n/a' in column 'a' is not a number", .types = "a=double"},
};

START_TEST(a_file_reads_as_expected)
{
    check_case(&CSV_FORMAT, &CASES[_i]);
}
END_TEST

START_TEST(bad_types_are_refused)
{
    static const char *const LISTS[] = {"", "a", "a=int", "a=text[2]", "a=int64[0]", "a=text,"};
    for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
        mr_schema types;
        assert_fails(table_types_parse(LISTS[i], &types, &cause), "is not COLUMN=TYPE");
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_file_reads_as_expected, 0, COUNT_OF(CASES));
    tcase_add_test(tests, bad_types_are_refused);
}
