use std::collections::HashSet;

use cocut_image::Photo;
use cocut_vision::reconstruct::{
    Camera, Mesh, Options, View, read_cameras, reconstruct, silhouette,
};
use glam::DVec3;

use crate::scenes::{ornament_error, ornament_views};
use crate::{assert_error, check_thread_invariance, get_data_path};

fn assert_closed(mesh: &Mesh) {
    let edges: HashSet<_> =
        mesh.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
    assert_eq!(edges.len(), 3 * mesh.triangles.len());
    assert!(edges.iter().all(|&[a, b]| edges.contains(&[b, a])));
}

#[test]
fn recovers_concavity_and_thin_handle() {
    let views = ornament_views(16, 128);
    let solution = check_thread_invariance(|| {
        reconstruct(&views, &Options { resolution: 48, ..Options::default() }).unwrap()
    });
    let error = ornament_error(&solution.mesh) / solution.voxel_size;
    assert!(error < 0.6, "{error}");
    let vertices: Vec<_> =
        solution.mesh.vertices.iter().map(|&vertex| DVec3::from(vertex)).collect();
    for landmark in [DVec3::new(0.55, 0.0, 0.0), DVec3::new(0.0, 0.0, 1.57), DVec3::NEG_X] {
        assert!(
            vertices.iter().any(|vertex| vertex.distance(landmark) < 1.5 * solution.voxel_size),
            "{landmark}"
        );
    }
    assert_closed(&solution.mesh);
    let signed_volume = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| vertices[vertex as usize]);
        a.dot(b.cross(c)) / 6.0
    };
    let volume: f64 = solution.mesh.triangles.iter().map(signed_volume).sum();
    assert!((3.7..4.4).contains(&volume), "{volume}");

    let rendered = solution.mesh.render(&views[0].camera, [128, 128]).unwrap();
    let differing = rendered.zip_map(&views[0].photo, |a, b| (a[0] > 0) != (b[0] > 40)).unwrap();
    assert!(differing.area() < views[0].silhouette.area() / 10);
}

#[test]
fn an_object_without_texture_stays_near_its_hull() {
    let mut views = ornament_views(16, 96);
    for view in &mut views {
        view.photo = view.photo.map(|[red, ..]| [if red > 40 { 200 } else { 0 }; 3]);
    }
    let solution = reconstruct(&views, &Options { resolution: 40, ..Options::default() }).unwrap();
    let error = ornament_error(&solution.mesh) / solution.voxel_size;
    assert!(error < 1.5, "{error}");
}

#[test]
fn rejects_degenerate_views() {
    let (mut views, defaults) = (ornament_views(4, 32), Options::default());
    assert_error(reconstruct(&views[..2], &defaults), "three or more");
    assert_error(reconstruct(&vec![views[0].clone(); 3], &defaults), "one direction");
    let disjoint =
        Options { bounds: Some([[0.0, 0.0, 3.0], [1.0, 1.0, 4.0]]), resolution: 8, ..defaults };
    assert_error(reconstruct(&views, &disjoint), "no point lies within");
    assert_error(
        reconstruct(&views, &Options { resolution: 100_000, ..defaults }),
        "from 8 to 512",
    );
    views[1].silhouette = views[1].silhouette.map(|_| false);
    assert_error(reconstruct(&views, &defaults), "photo 2 is empty");
}

#[test]
fn reads_camera_files_with_bom_crlf_and_comments() {
    const NUMBERS: &str = "2 0 1  0 2 1  0 0 1\t1 0 0 0 1 0 0 0 1 0 0 5e0";
    let directory = tempfile::tempdir().unwrap();
    let read = |text: String| {
        std::fs::write(directory.path().join("cameras.txt"), text).unwrap();
        read_cameras(directory.path().join("cameras.txt"))
    };
    let camera = Camera::from_projection([
        [-2.0, 0.0, -1.0, -5.0],
        [0.0, -2.0, -1.0, -5.0],
        [0.0, 0.0, -1.0, -5.0],
    ]);
    let expected = [(directory.path().join("view 1.png"), camera.unwrap())];
    assert_eq!(
        read(format!("\u{feff}1\r\n\r\n# A note\r\nview 1.png {NUMBERS} \r\n")).unwrap(),
        expected
    );
    assert_eq!(read(format!("view 1.png {NUMBERS}")).unwrap(), expected);
    assert_error(read(format!("2\na.png {NUMBERS}")), "line 2: the file ends after 1 of the 2");
    assert_error(read("1\r\na.png 1 2 3".into()), "line 2: expected a photo's name and 21 numbers");
    assert_error(
        read(format!("a.png {}", NUMBERS.replace("5e0", "NaN"))),
        "line 1: the camera is singular",
    );
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn temple_matches_its_published_bounding_box() {
    let view = |(path, camera)| {
        let photo = Photo::open(path).unwrap();
        View { silhouette: silhouette(&photo, 40), photo, camera }
    };
    let cameras =
        read_cameras(get_data_path("multiview/templeSparseRing/templeSR_par.txt")).unwrap();
    let views: Vec<_> = cameras.into_iter().map(view).collect();
    let solution = reconstruct(&views, &Options { resolution: 80, ..Options::default() }).unwrap();
    assert_closed(&solution.mesh);
    let vertices = || solution.mesh.vertices.iter().map(|&vertex| DVec3::from(vertex));
    let [low, high] = [DVec3::min, DVec3::max].map(|end| vertices().reduce(end).unwrap());
    // No view sees the underside, at the minimum y.
    assert!(
        low.with_y(0.0)
            .abs_diff_eq(DVec3::new(-0.073568, 0.0, -0.012445), 3.0 * solution.voxel_size),
        "{low}"
    );
    assert!(
        high.abs_diff_eq(DVec3::new(0.028855, 0.181892, 0.062736), 3.0 * solution.voxel_size),
        "{high}"
    );
}
