#!/usr/bin/env bash
# A Slurm job that requeues itself until the run is finished:  sbatch slurm-job.sh CONFIG RUN_DIR [section.key=value ...]
# Ask for the GPUs by node: with --gpus-per-task, a rank cannot see the others' cards, and NCCL may fail.
#SBATCH --job-name=w2v
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=24:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail
config=$1 run=$2
shift 2
most_tries=5 # in a row that fail with no new checkpoint
try=${SLURM_RESTART_COUNT:-0}

# Prints the update of the newest checkpoint, or 0.
saved_update() {
    local folder newest=0
    for folder in "$run"/checkpoints/*; do
        [[ ${folder##*/} =~ ^[0-9]+$ ]] && ((10#${folder##*/} > newest)) && newest=$((10#${folder##*/}))
    done
    echo "$newest"
}

# Prints the first try of this job that began at the update $1. Slurm counts the tries, and a note in the run folder
# says which that was. Where no note can be written, every try counts, so that a dead disk also ends the job.
first_try_from() {
    local note=$run/.slurm-tries job='' update='' first=''
    read -r job update first <"$note"
    [[ $job == "$SLURM_JOB_ID" && $update == "$1" ]] || first=$try
    mkdir -p "$run" && echo "$SLURM_JOB_ID $1 $first" >"$note" || first=0
    echo "$first"
} 2>/dev/null

end() {
    echo "slurm-job.sh: $1"
    exit "$status"
}

requeue() {
    echo "slurm-job.sh: $1; requeuing"
    scontrol requeue "$SLURM_JOB_ID"
    exit
}

before=$(saved_update)
tries=$((try - $(first_try_from "$before") + 1))

# scancel sends this script and the ranks SIGTERM. The trap lets the ranks save before the script ends.
cancelled=false
trap cancelled=true TERM

# Five minutes before the limit, Slurm sends the ranks SIGUSR1: they save, and exit with 0.
# run.device=cuda makes a node that shows no card an error, where auto would go on slowly on the CPU.
srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    w2v-train "$config" "run.dir=$run" run.device=cuda "$@"
status=$?
after=$(saved_update)

! $cancelled || end "ended by Slurm"
case $status in
0)
    in_force=$run/config.w2v.ini
    [[ -f $in_force ]] || in_force=$run/config.ini
    stop_after=$(sed -n 's/^stop_after *= *//p' "$in_force")
    [[ ! -f $run/FINISHED ]] || end "the run is finished"
    ((${stop_after:-0} == 0 || after < stop_after)) || end "the run has reached run.stop_after"
    ((after != before)) || end "there was nothing to do"
    requeue "stopped after update $after"
    ;;
2 | 3) # bad input, or a collapse
    end "status $status, which another try would only repeat"
    ;;
*) # a stall, an outage, or a rank that was killed
    ((after <= before)) || requeue "status $status, after update $after was saved"
    ((tries < most_tries)) || end "status $status; giving up after $tries tries with no new checkpoint"
    requeue "status $status in try $tries of $most_tries"
    ;;
esac
