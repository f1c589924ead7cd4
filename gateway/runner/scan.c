/* Reads in bounded memory, whatever the size of the file or its lines. */
#include "gateway/runner/scan.h"

#include <ctype.h>
#include <fcntl.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *open_regular(const char *path)
{
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat info;
    FILE *file = fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) ? fdopen(fd, "r") : NULL;

    if (!file && fd >= 0)
        close(fd);
    return file;
}

/* Without its end, and with spaces for NUL bytes. */
static bool read_line(FILE *file, char line[static SCAN_MAX_LINE])
{
    size_t length = 0;
    int c = 0;

    while (length < SCAN_MAX_LINE - 1 && (c = getc_unlocked(file)) != EOF && c != '\n')
        line[length++] = (char)(c ? c : ' ');
    line[length - (length > 0 && line[length - 1] == '\r')] = '\0';
    return c != EOF || length > 0;
}

/* Solvers pad their messages with spaces. */
static size_t append_words(char quote[static SCAN_MAX_QUOTE], size_t length, const char *line)
{
    for (bool gap = true; *line && length < SCAN_MAX_QUOTE - 2; line++) {
        const bool blank = isspace((unsigned char)*line);

        if (!blank && gap && length > 0)
            quote[length++] = ' ';
        if (!blank)
            quote[length++] = *line;
        gap = blank;
    }
    quote[length] = '\0';
    return length;
}

bool scan_file(const char *path, off_t offset, struct sought sought,
               char quote[static SCAN_MAX_QUOTE])
{
    char line[SCAN_MAX_LINE];
    regex_t regex;
    bool found = false;

    if (sought.is_pattern && regcomp(&regex, sought.text, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    FILE *file = open_regular(path);

    if (file && fseeko(file, offset, SEEK_SET) == 0)
        while (!found && read_line(file, line))
            found = sought.is_pattern ? regexec(&regex, line, 0, NULL, 0) == 0
                                      : strstr(line, sought.text) != NULL;
    const size_t length = found ? append_words(quote, 0, line) : 0;

    if (length > 0 && quote[length - 1] == ':' && read_line(file, line))
        append_words(quote, length, line);
    if (file)
        fclose(file);
    if (sought.is_pattern)
        regfree(&regex);
    return found;
}
