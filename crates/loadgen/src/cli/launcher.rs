//! Which shard this process is, as told by the launcher that started it.

use tool_support::Failure;

use super::args::MachineArgs;
use crate::Shard;

/// The variables with a process's index, each with those that may hold the count. Open MPI comes
/// first, since under Slurm it starts several processes in one task.
const LAUNCHERS: [(&str, &[&str]); 3] = [
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("SLURM_PROCID", &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"]),
    ("JOB_COMPLETION_INDEX", &[]),
];

pub(super) fn shard(args: &MachineArgs) -> Result<Option<Shard>, Failure> {
    let shard = match args.shard {
        Some(shard) => Some(shard),
        None => from_environment(args.shards, |name| std::env::var(name).ok())?,
    };
    Ok(shard.filter(|shard| shard.count() > 1))
}

fn from_environment(
    count: Option<u32>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Shard>, Failure> {
    let launcher = LAUNCHERS
        .iter()
        .filter(|(name, _)| *name != "SLURM_PROCID" || is_slurm_step(&variable))
        .find_map(|(name, counts)| Some((name, variable(name)?, counts)));
    let Some((name, index, counts)) = launcher else {
        return match count {
            Some(_) => Err(Failure::usage(
                "--shards needs JOB_COMPLETION_INDEX from a launcher; without one, give --shard I/N",
            )),
            None => Ok(None),
        };
    };
    let count = count
        .map(|count| count.to_string())
        .or_else(|| counts.iter().find_map(|name| variable(name)));
    let count = count.ok_or_else(|| {
        Failure::usage(format!("{name} says that this is a shard, but not of how many; give --shards N, or --shard 0/1 for the whole run"))
    })?;
    let shard = format!("{index}/{count}").parse();
    shard
        .map(Some)
        .map_err(|error| Failure::usage(format!("from {name}: {error}")))
}

/// A batch script has `SLURM_PROCID=0` and the job's count of tasks too, but runs only once.
fn is_slurm_step(variable: &impl Fn(&str) -> Option<String>) -> bool {
    // The script's own step, if it is named at all, has a number near 2^32.
    let step = variable("SLURM_STEP_ID").and_then(|id| id.parse::<i32>().ok());
    step.is_some_and(|id| id >= 0)
        || variable("SLURM_STEP_NUM_TASKS").is_some()
        || variable("SLURM_PROCID").is_some_and(|index| index != "0")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(count: Option<u32>, variables: &[(&str, &str)]) -> Result<String, String> {
        let variable = |name: &str| {
            variables
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| value.to_string())
        };
        let shard = from_environment(count, variable).map_err(|failure| failure.to_string())?;
        Ok(shard.map(String::from).unwrap_or_default())
    }

    #[test]
    fn a_batch_script_without_srun_is_the_whole_run() {
        let job = [("SLURM_PROCID", "0"), ("SLURM_NTASKS", "4")];
        let with = |variable| found(None, &[job[0], job[1], variable]).unwrap();
        assert_eq!(found(None, &job).unwrap(), "");
        assert_eq!(with(("SLURM_STEP_ID", "4294967291")), "");
        assert_eq!(with(("SLURM_STEP_ID", "0")), "0/4");
        assert_eq!(with(("SLURM_STEP_NUM_TASKS", "2")), "0/2");
    }

    #[test]
    fn each_launcher_is_understood() {
        let slurm = [("SLURM_PROCID", "2"), ("SLURM_NTASKS", "4")];
        let mpi = [("OMPI_COMM_WORLD_RANK", "5"), ("OMPI_COMM_WORLD_SIZE", "8")];
        let kubernetes = [("JOB_COMPLETION_INDEX", "1")];
        assert_eq!(found(None, &[]).unwrap(), "");
        assert_eq!(found(None, &slurm).unwrap(), "2/4");
        assert_eq!(found(None, &[slurm, mpi].concat()).unwrap(), "5/8");
        assert_eq!(found(Some(3), &kubernetes).unwrap(), "1/3");
        assert!(found(None, &kubernetes).unwrap_err().contains("--shards N"));
    }
}
