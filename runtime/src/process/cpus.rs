//! How many processors the process may use: `NumCPU`, and the default of `GOMAXPROCS`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// A quota never makes `GOMAXPROCS` lower than this. A program can use two processors for part of
/// each period, however small its share.
const LEAST_PROCS: usize = 2;

/// The processors that the kernel may schedule this thread on.
pub fn count() -> usize {
    rustix::thread::sched_getaffinity(None).map_or(1, |allowed| allowed.count() as usize)
}

/// The environment's `GOMAXPROCS`, if that is a positive number.
pub fn chosen_procs() -> Option<usize> {
    let procs: i32 = std::env::var("GOMAXPROCS").ok()?.parse().ok()?;
    (procs > 0).then_some(procs as usize)
}

/// As many of `cpus` as the quota of the process's control group can keep busy.
pub fn within_quota(cpus: usize) -> usize {
    within_quota_under(Path::new("/"), cpus)
}

/// `root` is that of the file system.
fn within_quota_under(root: &Path, cpus: usize) -> usize {
    if cpus <= LEAST_PROCS {
        return cpus;
    }
    match Group::own(root).and_then(|group| group.quota(root)) {
        Some(quota) => quota.clamp(LEAST_PROCS, cpus),
        None => cpus,
    }
}

/// A control group of the `cpu` controller. See cgroups(7).
struct Group {
    /// Within its hierarchy.
    path: PathBuf,
    /// Whether that is version 2's single hierarchy.
    is_unified: bool,
}

impl Group {
    /// Each line is `number:controllers:path`. Where both versions are in use, the unified hierarchy
    /// has only the controllers that no other has.
    fn own(root: &Path) -> Option<Group> {
        let mut unified = None;
        for line in lines(&root.join("proc/self/cgroup")) {
            let (number, rest) = line.split_once(':')?;
            let (controllers, path) = rest.split_once(':')?;
            if number == "0" {
                unified = Some(Group { path: path.into(), is_unified: true });
            } else if lists_cpu(controllers) {
                return Some(Group { path: path.into(), is_unified: false });
            }
        }
        unified
    }

    /// In processors, rounded up. A group without one has "max" or -1 in its place.
    fn quota(&self, root: &Path) -> Option<usize> {
        let mut mounts = lines(&root.join("proc/self/mountinfo"));
        let directory = mounts.find_map(|mount| self.directory_in(&mount))?;
        let directory = root.join(directory.strip_prefix("/").ok()?);
        let read = |name| lines(&directory.join(name)).next();

        let both = if self.is_unified {
            read("cpu.max")?
        } else {
            format!("{} {}", read("cpu.cfs_quota_us")?, read("cpu.cfs_period_us")?)
        };
        let (quota, period) = both.split_once(' ')?;
        let period = period.parse().ok().filter(|&period| period > 0)?;
        Some(quota.parse::<usize>().ok()?.div_ceil(period))
    }

    /// Where the group's files are, if they are in the mount that this line describes:
    /// `id parent device subtree place options... - type source options`.
    fn directory_in(&self, mount: &str) -> Option<PathBuf> {
        let (places, file_system) = mount.split_once(" - ")?;
        let mut file_system = file_system.split(' ');
        let is_own_hierarchy = match file_system.next()? {
            "cgroup2" => self.is_unified,
            "cgroup" => !self.is_unified && lists_cpu(file_system.nth(1)?),
            _ => false,
        };
        if !is_own_hierarchy {
            return None;
        }

        let mut places = places.split(' ').skip(3).map(unescape);
        let below = self.path.strip_prefix(places.next()?).ok()?;
        // A group outside the process's namespace has a path that climbs out of the mount.
        (!below.starts_with("..")).then_some(Path::new(&places.next()?).join(below))
    }
}

fn lists_cpu(controllers: &str) -> bool {
    controllers.split(',').any(|controller| controller == "cpu")
}

/// The kernel writes these four characters of a mount's path in octal.
fn unescape(path: &str) -> String {
    path.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\012", "\n").replace(r"\134", r"\")
}

/// It reads no further than it is asked to, since a machine can have thousands of mounts.
fn lines(path: &Path) -> impl Iterator<Item = String> + use<> {
    let lines = File::open(path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    lines.map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).into_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const MOUNTS: &str = "\
        20 1 8:1 / / rw - ext4 /dev/sda1 rw\n\
        30 20 0:26 / /groups/set rw - cgroup cgroup rw,cpuset\n\
        31 20 0:27 /other /groups/other rw - cgroup cgroup rw,cpu,cpuacct\n\
        32 20 0:27 /box /groups/the\\040cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n\
        33 20 0:28 / /groups/all rw shared:10 master:2 - cgroup2 cgroup2 rw\n";

    /// The default on a machine with eight processors and these files.
    fn procs(groups: &str, files: &[(&str, &str)]) -> usize {
        let root = tempfile::tempdir().unwrap();
        let common = [("proc/self/cgroup", groups), ("proc/self/mountinfo", MOUNTS)];
        for (name, text) in common.iter().chain(files) {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        within_quota_under(root.path(), 8)
    }

    #[test]
    fn a_quota_is_rounded_up_to_at_least_two() {
        for (quota, expected) in
            [("50000", 2), ("250000", 3), ("400000", 4), ("900000", 8), ("max", 8)]
        {
            let files = [("groups/all/job/cpu.max", &*format!("{quota} 100000\n"))];
            assert_eq!(procs("0::/job\n", &files), expected, "{quota}");
        }
    }

    #[test]
    fn the_first_version_of_groups_comes_before_the_second() {
        for (quota, expected) in [("45000\n", 5), ("-1\n", 8)] {
            let files = [
                ("groups/all/cpu.max", "300000 100000\n"),
                ("groups/the cpu/job/cpu.cfs_quota_us", quota),
                ("groups/the cpu/job/cpu.cfs_period_us", "10000\n"),
            ];
            assert_eq!(procs("0::/\n3:cpuset:/\n2:cpu,cpuacct:/box/job\n", &files), expected);
        }
    }

    #[test]
    fn only_the_own_groups_quota_counts() {
        assert_eq!(procs("0::/job\n", &[("groups/all/cpu.max", "300000 100000\n")]), 8);
        assert_eq!(procs("", &[]), 8);
    }
}
