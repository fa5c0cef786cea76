#include "apps/crawl/charset_label.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/array.h"

#define SPACES " \t\n\f\r"

enum {
    META_REACH = 4096
};

/* The converter closest to each encoding of the WHATWG Encoding Standard, and that encoding's
 * labels, with a space after each. */
static const char *const ENCODINGS[][2] = {
    {"UTF-8", "unicode-1-1-utf-8 unicode11utf8 unicode20utf8 utf8 utf-8 x-unicode20utf8"
              " "},
    {"IBM866", "866 cp866 csibm866 ibm866 "},
    {"ISO-8859-2", "csisolatin2 iso-8859-2 iso-ir-101 iso8859-2 iso88592 iso_8859-2 "
                   "iso_8859-2:1987 l2 latin2 "},
    {"ISO-8859-3", "csisolatin3 iso-8859-3 iso-ir-109 iso8859-3 iso88593 iso_8859-3 "
                   "iso_8859-3:1988 l3 latin3 "},
    {"ISO-8859-4", "csisolatin4 iso-8859-4 iso-ir-110 iso8859-4 iso88594 iso_8859-4 "
                   "iso_8859-4:1988 l4 latin4 "},
    {"ISO-8859-5", "csisolatincyrillic cyrillic iso-8859-5 iso-ir-144 iso8859-5 iso88595 "
                   "iso_8859-5 iso_8859-5:1988 "},
    {"ISO-8859-6", "arabic asmo-708 csiso88596e csiso88596i csisolatinarabic ecma-114 "
                   "iso-8859-6 iso-8859-6-e iso-8859-6-i iso-ir-127 iso8859-6 iso88596 "
                   "iso_8859-6 iso_8859-6:1987 "},
    {"ISO-8859-7", "csisolatingreek ecma-118 elot_928 greek greek8 iso-8859-7 iso-ir-126 "
                   "iso8859-7 iso88597 iso_8859-7 iso_8859-7:1987 sun_eu_greek "},
    {"ISO-8859-8", "csiso88598e csisolatinhebrew hebrew iso-8859-8 iso-8859-8-e iso-ir-138 "
                   "iso8859-8 iso88598 iso_8859-8 iso_8859-8:1988 visual csiso88598i "
                   "iso-8859-8-i logical "},
    {"ISO-8859-10", "csisolatin6 iso-8859-10 iso-ir-157 iso8859-10 iso885910 l6 latin6 "},
    {"ISO-8859-13", "iso-8859-13 iso8859-13 iso885913 "},
    {"ISO-8859-14", "iso-8859-14 iso8859-14 iso885914 "},
    {"ISO-8859-15", "csisolatin9 iso-8859-15 iso8859-15 iso885915 iso_8859-15 l9 "},
    {"ISO-8859-16", "iso-8859-16 "},
    {"KOI8-R", "cskoi8r koi koi8 koi8-r koi8_r "},
    {"KOI8-U", "koi8-ru koi8-u "},
    {"MACINTOSH", "csmacintosh mac macintosh x-mac-roman "},
    {"CP874", "dos-874 iso-8859-11 iso8859-11 iso885911 tis-620 windows-874 "},
    {"WINDOWS-1250", "cp1250 windows-1250 x-cp1250 "},
    {"WINDOWS-1251", "cp1251 windows-1251 x-cp1251 "},
    {"WINDOWS-1252", "ansi_x3.4-1968 ascii cp1252 cp819 csisolatin1 ibm819 iso-8859-1 "
                     "iso-ir-100 iso8859-1 iso88591 iso_8859-1 iso_8859-1:1987 l1 latin1 "
                     "us-ascii windows-1252 x-cp1252 x-user-defined "},
    {"WINDOWS-1253", "cp1253 windows-1253 x-cp1253 "},
    {"WINDOWS-1254", "cp1254 csisolatin5 iso-8859-9 iso-ir-148 iso8859-9 iso88599 iso_8859-9 "
                     "iso_8859-9:1989 l5 latin5 windows-1254 x-cp1254 "},
    {"WINDOWS-1255", "cp1255 windows-1255 x-cp1255 "},
    {"WINDOWS-1256", "cp1256 windows-1256 x-cp1256 "},
    {"WINDOWS-1257", "cp1257 windows-1257 x-cp1257 "},
    {"WINDOWS-1258", "cp1258 windows-1258 x-cp1258 "},
    {"MAC-CYRILLIC", "x-mac-cyrillic x-mac-ukrainian "},
    {"GB18030", "chinese csgb2312 csiso58gb231280 gb2312 gb_2312 gb_2312-80 gbk iso-ir-58"
                " x-gbk gb18030 "},
    {"BIG5-HKSCS", "big5 big5-hkscs cn-big5 csbig5 x-x-big5 "},
    {"EUC-JP-MS", "cseucpkdfmtjapanese euc-jp x-euc-jp "},
    {"ISO-2022-JP-3", "csiso2022jp iso-2022-jp "},
    {"CP932", "csshiftjis ms932 ms_kanji shift-jis shift_jis sjis windows-31j x-sjis "},
    {"CP949", "cseuckr csksc56011987 euc-kr iso-ir-149 korean ks_c_5601-1987 "
              "ks_c_5601-1989 ksc5601 ksc_5601 windows-949 "},
    {"UTF-16BE", "unicodefffe utf-16be "},
    {"UTF-16LE", "csunicode iso-10646-ucs-2 ucs-2 unicode unicodefeff utf-16le utf-16 "},
};

/* The encoding whose label follows "KEY=" in `text`. */
static charset find_label(const char *text, const char *key)
{
    charset found = {""};
    const char *at = text;
    do {
        at = strcasestr(at, key);
        if (at == NULL) {
            return found;
        }
        at += strlen(key);
        at += strspn(at, SPACES);
    } while (*at != '=');
    at += strspn(at, "=\"'" SPACES);
    size_t size = 0;
    for (; size + 1 < sizeof found.name && at[size] != '\0' &&
           (isalnum((unsigned char)at[size]) || strchr("-_.:", at[size]) != NULL);
         size++) {
        found.name[size] = (char)toupper((unsigned char)at[size]);
    }
    for (size_t i = 0; i < COUNT_OF(ENCODINGS); i++) {
        for (const char *label = ENCODINGS[i][1]; *label != '\0'; label = strchr(label, ' ') + 1) {
            if (strncasecmp(label, at, size) == 0 && label[size] == ' ') {
                snprintf(found.name, sizeof found.name, "%s", ENCODINGS[i][0]);
                return found;
            }
        }
    }
    return found;
}

charset charset_of_content_type(const char *content_type)
{
    return find_label(content_type, "charset");
}

charset charset_of_markup(mr_bytes body)
{
    char head[META_REACH + 1] = "";
    memcpy(head, body.data, min_u64(body.size, META_REACH));
    charset found = {""};
    charset of_xml = {""};
    for (char *tag = strchr(head, '<'); tag != NULL && found.name[0] == '\0';) {
        char *end = strstr(tag, strncmp(tag, "<!--", 4) == 0 ? "-->" : ">");
        if (end == NULL) {
            break;
        }
        *end = '\0';
        if (tag == head && strncmp(tag, "<?xml", 5) == 0) {
            of_xml = find_label(tag, "encoding");
        } else if (strncasecmp(tag, "<meta", 5) == 0 &&
                   (strcasestr(tag, "name=") == NULL || strcasestr(tag, "content-type") != NULL)) {
            found = find_label(tag, "charset");
        }
        tag = strchr(end + 1, '<');
    }
    found = found.name[0] != '\0' ? found : of_xml;
    /* A tag that could be read as ASCII is not in UTF-16, whatever it says. */
    return strncmp(found.name, "UTF-16", 6) == 0 ? (charset){"UTF-8"} : found;
}
