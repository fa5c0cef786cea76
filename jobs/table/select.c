/* Copies some or all columns of a table, in input order. */
#include "jobs.h"
#include "table/column_list.h"

static void bind(mr_job *job)
{
    mr_schema schema = *mr_job_table_schema(job, 0);
    schema.key_count = 0;
    mr_job_set_schema(job, &schema);
}

static void setup(mr_job *job)
{
    column_list columns = {0};
    if (column_list_parse(job, &columns, "columns") && columns.count > 0) {
        for (size_t i = 0; i < columns.count; i++) {
            for (size_t j = 0; j < i; j++) {
                if (strcmp(columns.names[i], columns.names[j]) == 0) {
                    mr_job_refuse(job, "--columns names \"%s\" twice", columns.names[i]);
                }
            }
        }
        mr_job_use_columns(job, 0, columns.names, columns.count);
    }
    column_list_free(&columns);
}

mr_job *select_job(void)
{
    mr_job *job = mr_job_new("select");
    mr_job_set_help(job, "Copy rows and columns of a table in input order, in any format.",
                    "millrace select --columns city,amount --where 'amount > 100' orders.csv\n"
                    "millrace select --ranks 4 events.jsonl.gz -o events.parquet");
    mr_job_add_option(job, "columns", 0, "LIST", "Keep these columns, in this order (all)");
    mr_job_add_table_options(job);
    mr_job_set_setup(job, setup);
    mr_job_set_bind(job, bind);
    mr_job_set_batch_map(job, mr_emit_batch);
    mr_job_set_arrangement(job, MR_INPUT_ORDER);
    return job;
}
