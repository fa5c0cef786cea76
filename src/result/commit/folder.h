/* The commit of a folder, up to the rename that publishes it. */
#ifndef RESULT_COMMIT_FOLDER_H
#define RESULT_COMMIT_FOLDER_H

#include "result/commit/staging_dir.h"

bool folder_stage(const staging_dir *staging, const commit_request *request, result_form whole,
                  failure *why);

#endif
