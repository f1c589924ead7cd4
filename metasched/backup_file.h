/* A backup's file: gzip of a line that names it, and of frames, each after its size in four bytes,
 * the highest first. The path "-" is stdout or stdin. */
#pragma once

#include "metasched/store/backup.h"

struct backup_file;

/* What is at `path` stays until backup_file_keep(). */
struct backup_file *backup_file_create(const char *path, GError **error);
struct frame_sink backup_file_sink(struct backup_file *file);
bool backup_file_keep(struct backup_file *file, GError **error);

struct backup_file *backup_file_open(const char *path, GError **error);
struct frame_source backup_file_source(struct backup_file *file);

/* Reads what is left, and fails if the file is damaged. */
bool backup_file_verify(struct backup_file *file, GError **error);

void backup_file_free(struct backup_file *file);
DEFINE_OWNED(backup_file, backup_file_free)
