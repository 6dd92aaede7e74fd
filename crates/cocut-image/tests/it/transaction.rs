//! Outputs that are replaced together.

use std::fs;

use cocut_image::{Mask, OutputTransaction};

#[test]
fn independent_transactions_commit_or_roll_back_their_own_files() {
    let directory = tempfile::tempdir().unwrap();
    let [kept, dropped] = ["old.png", "new/deep/mask.png"].map(|name| directory.path().join(name));
    fs::write(&kept, "old").unwrap();
    let mask = Mask::from_fn(3, 2, |x, y| x == y).unwrap();
    let [first, second] = [(); 2].map(|()| OutputTransaction::new());
    mask.save(first.stage(&kept).unwrap()).unwrap();
    let staged = second.stage(&dropped).unwrap();
    mask.save(&staged).unwrap();
    assert_eq!(fs::read(&kept).unwrap(), b"old");

    first.commit().unwrap();
    drop(second);
    assert!(mask.save(&staged).is_err(), "a late write must not recreate the staged file");
    assert_eq!(Mask::open(&kept).unwrap(), mask);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}
