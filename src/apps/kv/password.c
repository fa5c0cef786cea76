#include "apps/kv/password.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/notes.h"

bool password_read(const char *path, kv_password *password, failure *why)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return refuse_errno(why, "cannot open the password file %s", path);
    }
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_mode & S_IROTH) != 0) {
        say("warning: every user may read the password file %s", path);
    }
    char line[PASSWORD_LONGEST + 3];
    size_t size = fread(line, 1, sizeof line, file);
    bool ok = !ferror(file) || refuse_errno(why, "cannot read the password file %s", path);
    fclose(file);
    size -= size > 0 && line[size - 1] == '\n';
    size -= size > 0 && line[size - 1] == '\r';
    if (!ok || size == 0 || size > PASSWORD_LONGEST || memchr(line, '\n', size) != NULL) {
        return refuse(why, "the password file %s must hold one line of 1 to %d bytes", path,
                      PASSWORD_LONGEST);
    }
    *password = (kv_password){.size = size};
    memcpy(password->text, line, size);
    return true;
}

bool password_matches(const kv_password *password, mr_bytes guess)
{
    /* Volatile, so that the compiler cannot stop at the first difference. */
    volatile size_t difference = password->size ^ guess.size;
    for (size_t i = 0; i < PASSWORD_LONGEST; i++) {
        difference |= (unsigned char)(password->text[i] ^ (i < guess.size ? guess.data[i] : 0));
    }
    return difference == 0;
}
