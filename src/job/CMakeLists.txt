millrace_add_layer(job SOURCES job.c job_options.c machine.c settings.c stages.c)
