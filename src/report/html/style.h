/* The report's style sheet. A class that names a phase or an outcome is its colour. */
#ifndef REPORT_HTML_STYLE_H
#define REPORT_HTML_STYLE_H

extern const char report_style[];

#endif
