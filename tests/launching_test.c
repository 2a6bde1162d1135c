/* Launchers, the Slurm job, and how threads wait. The variables are those that Slurm 22.05 sets. */
#include "base/text.h"
#include "tests/support/programs.h"

TestSuite(launching, .init = enter_workspace, .fini = leave_workspace);

#define SRUN_8 "SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=8 "

Test(launching, tasks_that_mpi_cannot_join_are_refused_with_the_remedy) {
    static const char *const LAUNCHES[] = {SRUN_8 "SLURM_PROCID=0", SRUN_8 "SLURM_PROCID=5",
                                           SRUN_8 "SLURM_PROCID=0 PMI_RANK=0 PMI_SIZE=8",
                                           "PMI_RANK=3 PMI_SIZE=8",
                                           "ASAN_OPTIONS=detect_leaks=0 OMPI_MCA_ess_singleton_isolated=1 "
                                           "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self OMPI_COMM_WORLD_SIZE=8"};
    for (size_t i = 0; i < sizeof LAUNCHES / sizeof *LAUNCHES; i++) {
        expect_status(2, "ASAN_OPTIONS=detect_leaks=0 %s w2v-train micro.ini", LAUNCHES[i]);
        expect_printed_once("one of 8 tasks");
        expect_printed_once("srun --mpi=pmix");
        must_run("test ! -e run");
    }
    expect_status(2, SRUN_8 "w2v-eval run");
    expect_printed_once("srun --mpi=pmix");
}

Test(launching, a_batch_script_and_tasks_that_are_meant_to_be_alone_are_one_rank) {
    must_run("SLURM_NTASKS=8 SLURM_PROCID=0 w2v-train micro.ini run.stop_after=1");
    must_run(SRUN_8 "SLURM_PROCID=5 W2V_ONE_RANK=1 w2v-train micro.ini run.stop_after=2");
    must_run("PMI_RANK=0 PMI_SIZE=1 w2v-train micro.ini run.stop_after=3");
    must_run("SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0 w2v-train micro.ini run.stop_after=4");
    expect_printed("stopped after update 4");
}

Test(launching, a_launched_shell_of_one_task_runs_several_commands) {
    must_run("ranks 1 sh -c 'w2v-train micro.ini run.stop_after=2 && w2v-train micro.ini && w2v-eval run'");
    expect_printed("finished after update 20");
}

Test(launching, mpirun_is_believed_over_the_srun_around_it) {
    must_run("SLURM_STEP_NUM_TASKS=1 ranks 2 w2v-train --dry-run micro.ini");
    expect_printed_once("ranks    2,");
}

Test(launching, threads_spin_briefly_unless_the_user_chooses) {
    static const char *const CASES[][2] = {{"", "GOMP_SPINCOUNT = '500'"},
                                           {"GOMP_SPINCOUNT=77", "GOMP_SPINCOUNT = '77'"},
                                           {"OMP_WAIT_POLICY=passive", "GOMP_SPINCOUNT = '0'"},
                                           {"OMP_WAIT_POLICY=active", "GOMP_SPINCOUNT = '30000000000'"}};
    if (shell("ldd $(command -v w2v-train) | grep libgomp").status != 0)
        cr_skip_test("this OpenMP is not GCC's");
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        for (int eval = 0; eval < 2; eval++) {
            must_run("OMP_DISPLAY_ENV=verbose %s w2v-%s --help", CASES[i][0], eval ? "eval" : "train");
            expect_printed_once(CASES[i][1]);
        }
}

/* Runs the job as Slurm would, again after each requeue, up to 12 times. `task` stands for srun's tasks. */
static int run_job(const char *task, const char *settings) {
    write_file("srun", phrase("#!/bin/bash\nshift 3\n%s\n", task).chars);
    write_file("scontrol", "#!/bin/sh\ntest \"$*\" = 'requeue 7' && touch requeued\n");
    return shell(
               "chmod +x srun scontrol; export PATH=$PWD:$PATH SLURM_JOB_ID=7 SLURM_CPUS_PER_TASK=1;"
               "for try in $(seq 0 11); do echo a try begins; rm -f requeued; SLURM_RESTART_COUNT=$try '%s' "
               "micro.ini 'a run' %s; status=$?; test -e requeued || break; done; exit $status",
               SOURCE_DIR "/configs/slurm-job.sh", settings)
        .status;
}

#define expect_job(task, settings, status, tries)                                \
    do {                                                                         \
        cr_expect_eq(run_job(task, settings), status, "%s", last_output());      \
        cr_expect_eq(times_printed("a try begins"), tries, "%s", last_output()); \
    } while (0)

#define ON_CPU "run.device=cpu "
#define TRAIN "\"$@\""

Test(launching, the_job_goes_on_until_the_run_is_finished_or_at_its_stop) {
    expect_job(TRAIN, ON_CPU "run.stop_after=3", 0, 1);
    expect_job(TRAIN, ON_CPU "run.stop_after=2", 0, 1);
    /* An update takes 10 s, so that each try has time for one. */
    const char *slowly = "shift; BACKWARD_SECONDS=10 scripted-train " TRAIN " run.time_limit=5s";
    expect_job(slowly, ON_CPU "run.stop_after=6", 0, 3);
    expect_printed("the run has reached run.stop_after");
    expect_job(slowly, ON_CPU "optimizer.max_update=8", 0, 2);
    must_run("test -e 'a run/FINISHED'");
}

Test(launching, the_job_ends_without_a_gpu_after_a_collapse_and_when_cancelled) {
    expect_job("W2V_CUDA_MODULE=/absent.so " TRAIN, "", 2, 1);
    expect_printed("there is no usable GPU");
    expect_job("exit 3", "", 3, 1);
    expect_job(TRAIN " run.stop_after=3; kill -TERM $PPID; exit 143", ON_CPU, 143, 1);
}

Test(launching, the_job_is_tried_again_after_a_failure_but_not_for_ever) {
    expect_job("ulimit -f 40; " TRAIN, ON_CPU, 1, 5);
    expect_printed("giving up after 5 tries");
    /* A try that saves starts the count again. */
    must_run("rm -r 'a run'");
    expect_job("((SLURM_RESTART_COUNT == 3)) && " TRAIN " run.stop_after=2; exit 137", ON_CPU, 137, 9);
    /* A run folder that cannot be written does not undo the bound. */
    must_run("rm -r 'a run' && touch 'a run'");
    expect_job("exit 1", "", 1, 5);
}
