use std::io::{Cursor, Write};

use cocut_formats::Amount;
use cocut_formats::flow::{FlowFile, Options, Solution};
use cocut_formats::mrf::{EnergyFile, uai};
use cocut_formats::numpy::{Npz, read_npy, write_npy};
use cocut_formats::{Error, Numbers};
use ndarray::{ArrayD, ShapeBuilder, array, s};
use ndarray_npy::{ReadNpyExt, WriteNpyExt};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// A `.npy` file, from its specification. `shape` ends with a comma, or with `F` in Fortran order.
fn encode_npy(descriptor: &str, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let (shape, fortran) = shape.strip_suffix('F').map_or((shape, "False"), |s| (s, "True"));
    let header =
        format!("{{'descr': '{descriptor}', 'fortran_order': {fortran}, 'shape': ({shape}), }}\n");
    let start = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()];
    start.concat().into_iter().chain(data).collect()
}

fn i32s(shape: &str, values: &[i32]) -> Vec<u8> {
    encode_npy("<i4", shape, values.iter().flat_map(|value| value.to_le_bytes()))
}

fn encode_npz(method: CompressionMethod, arrays: &[(&str, Vec<u8>)]) -> Cursor<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        let options = SimpleFileOptions::default().compression_method(method);
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    Cursor::new(archive.finish().unwrap().into_inner())
}

/// Solves a 1 x 2 grid, with some of its arrays replaced.
fn solve_grid_with(overrides: &[(&str, Vec<u8>)]) -> Result<Solution, Error> {
    let mut arrays = vec![
        ("source", i32s("1, 2,", &[5, 0])),
        ("sink", i32s("1, 2,", &[0, 5])),
        ("offsets", i32s("2, 2,", &[0, 1, 0, -1])),
        ("caps", i32s("2, 1, 2,", &[3, 0, 0, 3])),
    ];
    arrays.retain(|(name, _)| overrides.iter().all(|entry| entry.0 != *name));
    arrays.extend_from_slice(overrides);
    let options = Options { verify: true, ..Options::default() };
    FlowFile::read(encode_npz(CompressionMethod::Stored, &arrays))?.solve(&options)
}

#[test]
fn every_dtype_and_memory_order_reads_identically() {
    type Encode = fn(u8) -> Vec<u8>;
    let little_endian: [(&str, Encode); 11] = [
        ("u1", |v| vec![v]),
        ("i1", |v| vec![v]),
        ("u2", |v| u16::from(v).to_le_bytes().into()),
        ("i2", |v| i16::from(v).to_le_bytes().into()),
        ("u4", |v| u32::from(v).to_le_bytes().into()),
        ("i4", |v| i32::from(v).to_le_bytes().into()),
        ("u8", |v| u64::from(v).to_le_bytes().into()),
        ("i8", |v| i64::from(v).to_le_bytes().into()),
        ("f2", |v| half::f16::from(v).to_le_bytes().into()),
        ("f4", |v| f32::from(v).to_le_bytes().into()),
        ("f8", |v| f64::from(v).to_le_bytes().into()),
    ];
    for (code, bytes) in little_endian {
        let plain = encode_npy(&format!("<{code}"), "2, 3,", (1..=6).flat_map(bytes));
        let swapped = [1, 4, 2, 5, 3, 6].into_iter().flat_map(|v| bytes(v).into_iter().rev());
        let transposed = encode_npy(&format!(">{code}"), "2, 3,F", swapped);
        for (method, file) in
            [(CompressionMethod::Stored, plain), (CompressionMethod::Deflated, transposed)]
        {
            let mut archive = Npz::new(encode_npz(method, &[("a", file)])).unwrap();
            let array = archive.read_array("a").unwrap().into_array::<i32>();
            assert_eq!(array.as_slice().unwrap(), [1, 2, 3, 4, 5, 6], "{code}");
        }
    }
}

#[test]
fn npy_round_trips_through_an_independent_implementation() {
    for shape in [&[][..], &[0], &[5], &[3, 0], &[2, 3], &[2, 3, 4], &[3, 1, 2, 2]] {
        for is_fortran in [false, true] {
            let values = (0..shape.iter().product::<usize>() as i64).collect();
            let array = ArrayD::from_shape_vec(shape.to_vec().set_f(is_fortran), values).unwrap();
            let (mut ours, mut theirs) = (Vec::new(), Vec::new());
            write_npy(&mut ours, array.view()).unwrap();
            assert_eq!((ours.len() - 8 * array.len()) % 64, 0);
            assert_eq!(ArrayD::<i64>::read_npy(&ours[..]).unwrap(), array);
            array.write_npy(&mut theirs).unwrap();
            assert_eq!(read_npy(&theirs[..], |_| Ok(())).unwrap(), Numbers::I64(array));
        }
    }
    let (mask, mut file) = (array![true, false].into_dyn(), Vec::new());
    write_npy(&mut file, mask.view()).unwrap();
    assert_eq!(ArrayD::<bool>::read_npy(&file[..]).unwrap(), mask);
}

#[test]
fn header_syntax_may_vary() {
    let read = |header: &str| {
        let length = (header.len() as u32).to_le_bytes();
        let file = [b"\x93NUMPY\x02\0", &length[..], header.as_bytes(), &[7, 9]].concat();
        read_npy(&file[..], |_| Ok(())).map_err(|error| error.to_string())
    };
    for header in [
        r#"{"shape":(1,2),"fortran_order":False,"descr":"|u1"}"#,
        "{'descr' : '|u1',\n 'shape' : ( 1L , 2L, ), 'fortran_order' : True }  \n",
    ] {
        assert_eq!(read(header), Ok(Numbers::I32(array![[7, 9]].into_dyn())));
    }
    let structured = "{'descr': [('a', '|u1')], 'fortran_order': False, 'shape': (2,)}";
    assert!(read(structured).unwrap_err().contains("got `structured`"));
}

#[test]
fn conversion_preserves_sliced_and_transposed_arrays() {
    let array = array![[1, 2], [3, 4], [5, 6]];
    let arrays = [s![1..2, ..], s![..;-1, ..], s![.., 1..]].map(|s| array.clone().slice_move(s));
    for array in arrays.into_iter().chain([array.reversed_axes()]).map(|array| array.into_dyn()) {
        assert_eq!(Numbers::I32(array.clone()).into_array::<i32>(), array);
        assert_eq!(Numbers::I32(array.clone()).into_array::<f64>(), array.mapv(f64::from));
    }
}

#[test]
fn grid_is_widened_on_overflow() {
    let actual = solve_grid_with(&[]).unwrap();
    assert_eq!((actual.flow, actual.capacity_type), (Amount::Integer(3), "i32"));
    assert_eq!(actual.sink_side, array![[false, true]].into_dyn());
    for big in [2_000_000_000, i32::MAX] {
        let actual = solve_grid_with(&[
            ("source", i32s("1, 2,", &[big, 0])),
            ("sink", i32s("1, 2,", &[0, big])),
            ("caps", i32s("2, 1, 2,", &[big, 0, 0, big])),
        ]);
        assert_eq!(actual.unwrap().flow, Amount::Integer(big.into()));
    }
    let huge = i64::MAX - 1;
    let i64s = |shape, values: &[i64]| {
        encode_npy("<i8", shape, values.iter().flat_map(|v| v.to_le_bytes()))
    };
    let actual = solve_grid_with(&[
        ("source", i64s("1, 2,", &[huge, 0])),
        ("sink", i64s("1, 2,", &[0, huge])),
        ("caps", i64s("2, 1, 2,", &[huge - 1, 0, 0, huge])),
    ]);
    assert_eq!(actual.unwrap().flow, Amount::Integer((huge - 1).into()));
}

#[test]
fn errors_name_the_array() {
    let half_step = [0.0, 0.5, 0.0, 1.0].into_iter().flat_map(f32::to_le_bytes);
    for (name, file, message) in [
        (
            "sink",
            i32s("2,", &[0, 5]),
            "array `sink`: shape must be [1, 2] (as for `source`), got [2]",
        ),
        ("caps", i32s("1, 2,", &[0, 5]), "array `caps`: shape must be [2, 1, 2]"),
        ("offsets", encode_npy("<f4", "2, 2,", half_step), "entry 1 must be an integer, got 0.5"),
        ("source", i32s("1048576, 1048576,", &[]), "exceeds the limit of 17179869184"),
        ("source", i32s("1, 2,", &[5]), "array `source`: too few elements"),
        ("source", i32s("1, 2,", &[5, 0, 0]), "array `source`: too many elements"),
        ("source", encode_npy("<c8", "1, 2,", [0; 16]), "got `<c8`"),
        ("source", encode_npy("<u8", "1, 2,", [255; 16]), "18446744073709551615 exceeds the limit"),
        ("source", b"not numpy".to_vec(), "array `source`: not a .npy"),
        ("source", b"\x93NUMPY\x02\0\xff\xff\xff\xff".to_vec(), "header length 4294967295 exceeds"),
        ("source", i32s(&"(".repeat(60), &[]), "invalid header"),
        ("tail", i32s("0,", &[]), "either `offsets` and `caps`"),
        ("caps", i32s("2, 1, 2,", &[-3, 0, 0, 3]), "from node [0, 0] to node [0, 1] is -3"),
    ] {
        let error = solve_grid_with(&[(name, file)]).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn corruption_is_detected() {
    let intact =
        encode_npz(CompressionMethod::Stored, &[("a", i32s("1,", &[0x5a5a_5a5a]))]).into_inner();
    assert!(Npz::new(Cursor::new(&intact[..intact.len() - 30])).is_err());
    let mut corrupt = intact.clone();
    corrupt[intact.windows(4).position(|bytes| bytes == b"ZZZZ").unwrap()] = 0;
    assert!(Npz::new(Cursor::new(corrupt)).unwrap().read_array("a").is_err());
}

#[test]
fn declared_shape_alone_allocates_nothing() {
    let file = encode_npy("<f8", "17179869184,", [0; 8]);
    let error =
        Npz::new(encode_npz(CompressionMethod::Stored, &[("a", file)])).unwrap().read_array("a");
    assert!(error.unwrap_err().to_string().contains("too few elements"));
}

#[test]
fn misspelt_optional_array_is_rejected() {
    let [costs, weight] = [i32s("2, 2,", &[0, 1, 1, 0]), i32s("1, 2,", &[9, 0])];
    let arrays = [("unary", costs.clone()), ("pairwise", costs), ("weight", weight)];
    let error =
        EnergyFile::read(encode_npz(CompressionMethod::Stored, &arrays), uai::Values::Plain);
    assert_eq!(error.unwrap_err().to_string(), "array `weight`: rename it to `weights`");
}
