/* Emits each element of a dataset as "PATH I,J,..." and its value; or with --blocks each block as
 * "PATH I,J,... SHAPE" and its bytes. It counts the types that it saw. */
#include <inttypes.h>
#include <stdio.h>

#include <millrace/millrace.h>

typedef struct label {
    char text[1024];
    size_t size;
} label;

static void append(label *to, unsigned count, const uint64_t *numbers)
{
    to->text[to->size++] = ' ';
    for (unsigned i = 0; i < count; i++) {
        to->size += (size_t)snprintf(to->text + to->size, sizeof to->text - to->size,
                                     "%" PRIu64 ",", numbers[i]);
    }
}

static label label_at(const mr_task *task, unsigned dimensions, const uint64_t *coordinates)
{
    label made = {0};
    made.size = (size_t)snprintf(made.text, sizeof made.text, "%.100s", mr_path(task));
    append(&made, dimensions, coordinates);
    return made;
}

static void map_blocks(mr_task *task, mr_bytes bytes)
{
    const mr_array *block = mr_block_array(task);
    label key = label_at(task, block->dimensions, block->start);
    append(&key, block->dimensions, block->shape);
    append(&key, block->dimensions, block->dataset_shape);
    mr_emit_double(task, mr_bytes_of(key.text, key.size), (double)bytes.size);
    char types[32];
    snprintf(types, sizeof types, "%d of %d", block->element, block->common);
    mr_count(task, types, 1);
}

static void map_elements(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    const mr_array *block = mr_block_array(task);
    double value;
    for (size_t i = 0; mr_array_doubles(block, i, &value, 1) == 1; i++) {
        uint64_t coordinates[32] = {0};
        size_t rest = i;
        for (unsigned axis = block->dimensions; axis-- > 0; rest /= block->shape[axis]) {
            coordinates[axis] = block->start[axis] + rest % block->shape[axis];
        }
        label key = label_at(task, block->dimensions, coordinates);
        mr_emit_double(task, mr_bytes_of(key.text, key.size), value);
    }
}

static void setup(mr_job *job)
{
    mr_job_set_dataset(job, mr_job_option(job, "dataset"));
    mr_job_set_raw_values(job, mr_job_option(job, "raw") != NULL);
    mr_job_set_map(job, mr_job_option(job, "blocks") != NULL ? map_blocks : map_elements);
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("array_elements");
    mr_job_add_argument(job, "dataset", "The dataset to read");
    mr_job_add_option(job, "blocks", 0, NULL, "List blocks instead of elements");
    mr_job_add_option(job, "raw", 0, NULL, "List the stored values");
    mr_job_set_types(job, MR_BYTES, MR_DOUBLE);
    mr_job_set_setup(job, setup);
    return mr_main(job, argc, argv);
}
