/* The password, which comes only from a file. */
#ifndef APPS_KV_PASSWORD_H
#define APPS_KV_PASSWORD_H

#include "base/failure.h"

enum {
    PASSWORD_LONGEST = 512
};

typedef struct kv_password {
    size_t size;                 /* 0 if there is none */
    char text[PASSWORD_LONGEST]; /* padded with zeros */
} kv_password;

/* Takes the file's one line, without its line end. */
bool password_read(const char *path, kv_password *password, failure *why);

/* Its time depends on neither the password's bytes nor its length. */
bool password_matches(const kv_password *password, mr_bytes guess);

#endif
