# shellcheck shell=bash
# ==== YOUR SITE: the one place to edit. Every script here reads it before it launches. ====
#
# The modules that Millrace was built with:
#   module load gcc openmpi hdf5
#
# How ranks start, mpirun (the default) or srun, and further options for it:
#   : "${MILLRACE_LAUNCHER:=srun}"
#   : "${MILLRACE_LAUNCHER_OPTIONS:=--cpu-bind=cores}"
#
# A disk of each node's own, where that is neither $SLURM_TMPDIR nor $TMPDIR:
#   : "${MILLRACE_SCRATCH:=/local/scratch/$SLURM_JOB_ID}"
#
# The program, where it is neither beside these scripts nor on PATH:
#   : "${MILLRACE:=/opt/millrace/bin/millrace}"
