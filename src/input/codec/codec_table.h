/* Choosing the codec for a file. */
#ifndef INPUT_CODEC_CODEC_TABLE_H
#define INPUT_CODEC_CODEC_TABLE_H

#include "input/codec/codec.h"

/* The codec for a file that begins with `head`, or NULL. */
const codec *codec_detect(const char *path, mr_bytes head);

/* The codec that a name such as "a.gz" promises, or NULL. */
const codec *codec_by_name(const char *path);

bool codec_names_archive(const char *path);

/* Whether a whole file is only the start of that codec's signature. */
bool codec_is_cut_in_signature(const codec *promised, mr_bytes file);

#endif
