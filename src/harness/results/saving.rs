//! The one way in which a file is written: whole, or not at all.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf, absolute};

use shiftbench_base::{Error, Locate, Result, ensure, invalid};
use tempfile::NamedTempFile;

/// Linux gives up on a path after following this many symbolic links.
const MAX_LINKS: usize = 40;
/// The mode that any program asks for a new file. The umask takes its bits away.
const NEW_FILE_MODE: u32 = 0o666;
/// The folders whose entries stand for a process's open files, on Linux and on macOS.
const DESCRIPTOR_FOLDERS: [&str; 2] = ["/proc", "/dev/fd"];

/// What writes a file's contents.
type Writer<'a> = dyn FnOnce(&mut BufWriter<&File>) -> Result<()> + 'a;

/// Writes a draft beside the file, flushes it to disk and renames it into place. After an error, a
/// kill or a power cut, the file is therefore either as it was or complete.
///
/// A symbolic link is followed, and an existing file keeps its permissions. What cannot be
/// replaced, such as a pipe or `/dev/stdout`, is written to directly.
pub(crate) fn save_with(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    Destination::of(path).and_then(|place| place.fill(Box::new(write))).at(|| path.display())
}

/// [`save_with`], for contents that are already in memory.
pub(crate) fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    save_with(path, |out| Ok(out.write_all(contents.as_ref())?))
}

/// Refuses outputs that cannot be saved, or that would replace an input or each other. A command
/// calls this before its work, so that a bad path costs no time. The input `-` is standard input.
pub(crate) fn check_outputs<'a>(
    input: &Path,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let input =
        if input == "-" { duplicate(io::stdin().as_fd())?.metadata() } else { input.metadata() };
    let input = input.ok().filter(Metadata::is_file);
    let mut targets = Vec::new();
    for output in outputs {
        let is_input = input.as_ref().is_some_and(|input| is_at(input, output));
        ensure!(
            !is_input,
            "{} is the input, which this would overwrite: name another file",
            output.display()
        );
        if let Destination::File(target) = Destination::of(output).at(|| output.display())? {
            new_draft(&target).at(|| output.display())?;
            let is_new = !targets.contains(&target);
            ensure!(is_new, "{}: the outputs must be different files", target.display());
            targets.push(target);
        }
    }
    Ok(())
}

enum Destination {
    /// This process's standard output or standard error, wherever that has been sent.
    Standard(File),
    /// A pipe, a device, or a file that the process was given open.
    Stream(PathBuf),
    /// A regular file, which need not exist, by a path that holds no links.
    File(PathBuf),
}

impl Destination {
    fn of(path: &Path) -> Result<Self> {
        for stream in [io::stdout().as_fd(), io::stderr().as_fd()] {
            let stream = duplicate(stream)?;
            if is_at(&stream.metadata()?, path) {
                return Ok(Self::Standard(stream));
            }
        }
        ensure!(!path.is_dir(), "it is a folder, and not a file");
        if path.exists() && !path.is_file() {
            return Ok(Self::Stream(path.into()));
        }
        // Link by link, because the last one may point to a file that does not exist yet.
        let mut target = absolute(path)?;
        for _ in 0..MAX_LINKS {
            let parts = target.parent().zip(target.file_name());
            let (folder, name) = parts.ok_or_else(|| invalid!("it does not name a file"))?;
            let folder = folder.canonicalize()?;
            if DESCRIPTOR_FOLDERS.iter().any(|special| folder.starts_with(special)) {
                return Ok(Self::Stream(path.into()));
            }
            match fs::read_link(&target) {
                Ok(next) => target = folder.join(next),
                Err(_) => return Ok(Self::File(folder.join(name))),
            }
        }
        Err(invalid!("its symbolic links form a loop"))
    }

    fn fill(self, write: Box<Writer>) -> Result<()> {
        let fill = |file: &File| {
            let mut out = BufWriter::new(file);
            write(&mut out).and_then(|()| Ok(out.flush()?))
        };
        let stream = match self {
            Self::Standard(stream) => stream,
            Self::Stream(path) => File::options().append(true).open(path)?,
            Self::File(target) => {
                let draft = new_draft(&target)?;
                fill(draft.as_file())?;
                return put_in_place(draft, &target);
            }
        };
        match fill(&stream) {
            // A reader that has had enough, such as `head`, must not cost the other outputs.
            Err(Error::Io(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written,
        }
    }
}

fn duplicate(descriptor: BorrowedFd) -> io::Result<File> {
    descriptor.try_clone_to_owned().map(File::from)
}

/// Whether a path leads to a given file, through any kind of link.
fn is_at(file: &Metadata, path: &Path) -> bool {
    path.metadata().is_ok_and(|other| (other.dev(), other.ino()) == (file.dev(), file.ino()))
}

/// An empty file that is fit to take the target's place. It is deleted when it is dropped.
fn new_draft(target: &Path) -> Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(target);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".shiftbench-draft-");
    if !target.exists() {
        builder.permissions(Permissions::from_mode(NEW_FILE_MODE));
        return Ok(builder.tempfile_in(folder)?);
    }
    // Renaming would replace even a file that is protected against writing.
    let old = File::options().append(true).open(target)?.metadata()?;
    let draft = match builder.tempfile_in(folder) {
        Err(error) if is_fixed_in_place(&error) => return Ok(builder.tempfile()?),
        draft => draft?,
    };
    // Only root may give a file away, and some file systems have neither owners nor modes.
    _ = fchown(&draft, None, Some(old.gid()));
    _ = draft.as_file().set_permissions(old.permissions());
    _ = fchown(&draft, Some(old.uid()), None);
    Ok(draft)
}

fn put_in_place(draft: NamedTempFile, target: &Path) -> Result<()> {
    draft.as_file().sync_all()?;
    match draft.persist(target) {
        Ok(_) => Ok(()),
        Err(mut refusal) if is_fixed_in_place(&refusal.error) => {
            refusal.file.rewind()?;
            let mut file = File::create(target)?;
            io::copy(&mut refusal.file, &mut file)?;
            Ok(file.sync_all()?)
        }
        Err(refusal) => Err(refusal.error.into()),
    }
}

/// Whether an error says that a file cannot be replaced, though it may be written. That is so in a
/// folder that is not the user's, and for a single file that is mounted into a container. The
/// finished draft is then copied over it.
fn is_fixed_in_place(error: &io::Error) -> bool {
    use ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy | CrossesDevices)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.csv");
        save(&path, "old").unwrap();
        let failure = save_with(&path, |out| {
            out.write_all(&[0; 100_000])?;
            Err(invalid!("no more"))
        });
        assert!(failure.unwrap_err().to_string().ends_with("table.csv: no more"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn links_are_followed_and_permissions_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [link, file, usual] = ["link", "file", "usual"].map(|name| folder.path().join(name));
        let mode = |path: &Path| path.metadata().unwrap().mode() & 0o777;
        symlink("file", &link).unwrap();
        save(&link, "first").unwrap();
        fs::write(&usual, "").unwrap();
        assert_eq!(mode(&file), mode(&usual));

        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        save(&link, "second").unwrap();
        assert!(link.is_symlink());
        assert_eq!((fs::read_to_string(&file).unwrap(), mode(&file)), ("second".into(), 0o640));

        fs::remove_file(&file).unwrap();
        symlink("link", &file).unwrap();
        assert!(save(&link, "third").unwrap_err().to_string().contains("loop"));
    }
}
