//! That no state of the files gives a wrong record.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Cache, Digest, Kind, Shelf, Store};

const SHELF: Shelf = Shelf { place: Digest([1; 16]), contents: Digest([2; 16]) };

fn store(location: &Path) -> Store {
    Store::new(&Cache::at(location).unwrap(), "mode")
}

/// Saves each name as its own record.
fn save(location: &Path, shelf: Shelf, names: &[&str]) {
    let cache = Cache::at(location).unwrap();
    let store = Store::new(&cache, "mode");
    for name in names {
        store.put(shelf, Kind::Code, name.as_bytes(), name);
    }
    store.insist_on_saving();
    cache.save();
}

fn get(location: &Path, shelf: Shelf, name: &str) -> Option<String> {
    store(location).get(shelf, Kind::Code, name.as_bytes())
}

fn packs(location: &Path) -> Vec<PathBuf> {
    fs::read_dir(location.join("packs")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_pack_gains_records_until_its_package_changes() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    save(dir, SHELF, &["a"]);
    save(dir, SHELF, &["b"]);
    assert_eq!(get(dir, SHELF, "a").unwrap() + &get(dir, SHELF, "b").unwrap(), "ab");
    assert_eq!(store(dir).get::<String>(SHELF, Kind::Leaks, b"a"), None);
    assert_eq!(store(dir).within("other").get::<String>(SHELF, Kind::Code, b"a"), None);

    let edited = Shelf { contents: Digest([3; 16]), ..SHELF };
    assert_eq!(get(dir, edited, "a"), None);
    let despite_edits = || store(dir).get_despite_edits::<String>(edited, Kind::Code, b"a");
    assert_eq!(despite_edits().as_deref(), Some("a"));
    save(dir, edited, &["c"]);
    assert_eq!((despite_edits(), packs(dir).len()), (None, 1));
}

#[test]
fn damage_to_any_byte_and_any_cut_only_lose_records() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let names = ["first", "second", "third"];
    save(dir, SHELF, &names);
    let path = &packs(dir)[0];
    let whole = fs::read(path).unwrap();

    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped, &whole[..at]] {
            fs::remove_file(path).unwrap();
            fs::write(path, damaged).unwrap();
            for name in names {
                assert!(get(dir, SHELF, name).is_none_or(|record| record == name), "byte {at}");
            }
            save(dir, SHELF, &["new"]);
            assert_eq!(get(dir, SHELF, "new").as_deref(), Some("new"), "byte {at}");
        }
    }
}

#[test]
fn what_others_can_write_is_not_read() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    save(dir, SHELF, &["a"]);
    for path in [packs(dir).remove(0), dir.join("packs")] {
        let mode = fs::metadata(&path).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0);
        fs::set_permissions(&path, Permissions::from_mode(mode | 0o020)).unwrap();
        assert_eq!(get(dir, SHELF, "a"), None);
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        assert!(get(dir, SHELF, "a").is_some());
    }
}

#[test]
fn trimming_and_cleaning_remove_only_packs() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    for place in 0..20 {
        save(dir, Shelf { place: Digest([place; 16]), ..SHELF }, &["a"]);
    }
    let other = dir.join("packs/notes.txt");
    fs::write(&other, "mine").unwrap();

    let directory = &Cache::at(dir).unwrap().directory;
    directory.trim(20 * 4096).unwrap();
    assert_eq!(packs(dir).len(), 21);
    directory.trim(16 * 4096).unwrap();
    assert_eq!(packs(dir).len(), 13);
    directory.clean().unwrap();
    assert_eq!(packs(dir), [other]);
}
