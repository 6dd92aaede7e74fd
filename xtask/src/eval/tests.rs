//! A regression test of the default options' accuracy.

use super::*;

#[test]
#[ignore = "needs COCUT_DATA, and downloads the weights"]
fn icoseg_sample_has_high_jaccard_in_every_trial() -> Result<()> {
    let extractor = Extractor { dino: Dino::pretrained()?, cache: None };
    let groups = list_groups(&PathBuf::from(std::env::var("COCUT_DATA")?).join("icoseg"), Some(4))?;
    for name in ["pyramids", "kendo"] {
        let index = groups.iter().position(|group| group.name.contains(name)).expect(name);
        let samples = groups[index].load(&extractor)?;
        for trial in [Trial::Pairs, Trial::StrokesFirst, Trial::Distractors, Trial::Outlier] {
            let GroupScore { score, empty } =
                GroupScore::from_predictions(&trial.run(&samples, &groups, index, &extractor)?)?;
            assert!(
                score.jaccard > 0.85 && empty[0][0] == empty[0][1],
                "{name}: {score:?}, {empty:?}"
            );
        }
    }
    Ok(())
}
