//! TIFF stacks: one page for each slice.

use std::io::{Seek, Write};
use std::ops::Range;

use ndarray::ArrayD;
use tiff::decoder::ifd::Value;
use tiff::encoder::colortype::Gray8;
use tiff::encoder::{Compression, Rational, TiffEncoder};
use tiff::tags::{ResolutionUnit, Tag};
use tiff::{ColorType, TiffResult};

use super::{Failure, Volume};
use crate::codec::description::Description;
use crate::codec::pages::{Pages, Samples};
use crate::unit::Unit;

/// Whether there is a second page of the first one's size. A photo's thumbnail is smaller.
pub fn is_stack(file: &mut [u8]) -> Result<bool, Failure> {
    let mut pages = Pages::new(file)?;
    let size = pages.0.dimensions()?;
    if !pages.0.more_images() {
        let description = pages.read_description()?;
        return Ok(pages.find_contiguous_page(&description)?.is_some());
    }
    // `read_volume` reports an invalid second page.
    Ok(pages.0.next_image().is_err() || pages.0.dimensions()? == size)
}

pub fn read_volume(file: &mut [u8]) -> Result<Volume, Failure> {
    let mut pages = Pages::new(file)?;
    let description = pages.read_description()?;
    let contiguous_page = pages.find_contiguous_page(&description)?;
    let decoder = &mut pages.0;
    let pixel_size = [Tag::XResolution, Tag::YResolution].map(|tag| match decoder.get_tag(tag) {
        Ok(Value::Rational(pixels @ 1.., length @ 1..)) => f64::from(length) / f64::from(pixels),
        _ => 1.0,
    });
    let tag_unit = match decoder.get_tag_unsigned(Tag::ResolutionUnit).map(ResolutionUnit::from_u16)
    {
        Ok(Some(ResolutionUnit::Inch)) => Unit::parse("inch"),
        Ok(Some(ResolutionUnit::Centimeter)) => Unit::parse("cm"),
        _ => None,
    };
    let (width, height) = decoder.dimensions()?;
    let page_count = match contiguous_page {
        Some(_) => description.get_page_count(),
        None => count_directories(&mut pages)?,
    };
    // One page with a description of several was extracted from its stack.
    if page_count > 1 {
        description.check_axes(page_count)?;
    }
    let shape = vec![page_count, height as usize, width as usize];
    Volume::check_shape(&shape)?;

    let mut voxels = Vec::new();
    for page_index in 0..page_count {
        let values = match &contiguous_page {
            Some(first_page) => copy_over_first_page(&mut pages, first_page, page_index)
                .and_then(|()| read_page(&mut pages, 0, &description)),
            None => read_page(&mut pages, page_index, &description),
        };
        let add_location = |error| format!("page {} of {page_count}: {error}", page_index + 1);
        voxels.extend(values.map_err(add_location)?);
    }
    let (spacing, unit) = description.resolve_spacing(pixel_size, tag_unit)?;
    let volume = Volume::new(ArrayD::from_shape_vec(shape, voxels)?)?.with_spacing(&spacing)?;
    Ok(Volume { unit, ..volume })
}

fn count_directories(Pages(decoder): &mut Pages) -> Result<usize, Failure> {
    let (size @ (width, height), mut count) = (decoder.dimensions()?, 1);
    while decoder.more_images() {
        count += 1;
        decoder.next_image().map_err(|error| format!("page {count}: {error}"))?;
        if decoder.dimensions()? != size {
            return Err(format!("page {count} is not {width}x{height} like page 1").into());
        }
    }
    Ok(count)
}

/// Lets the only directory decode the page at `page_index`.
fn copy_over_first_page(
    pages: &mut Pages,
    first_page: &Range<usize>,
    page_index: usize,
) -> Result<(), Failure> {
    let (file, offset) = (pages.0.inner().get_mut(), page_index * first_page.len());
    if first_page.end + offset > file.len() {
        return Err("the file is truncated".into());
    }
    file.copy_within(first_page.start + offset..first_page.end + offset, first_page.start);
    Ok(())
}

fn read_page(
    pages: &mut Pages,
    directory_index: usize,
    description: &Description,
) -> Result<Vec<f32>, Failure> {
    // A palette only affects how a viewer displays the measured values.
    pages.seek_page(directory_index)?;
    let is_rgb = match pages.0.colortype()? {
        ColorType::Gray(_) => false,
        ColorType::RGB(_) | ColorType::RGBA(_) => true,
        other => return Err(format!("its pixels are {other:?}, expected grey or RGB").into()),
    };
    let Samples { mut values, channels, white, .. } = pages.decode_samples()?;
    if is_rgb {
        return Ok(values.chunks_exact(channels).map(|c| (c[0] + c[1] + c[2]) / 3.0).collect());
    }
    // ImageJ calibrates only unsigned 8-bit and 16-bit samples.
    if let (Some(calibration), Some(white)) = (&description.calibration, white) {
        // The decoder inverts WhiteIsZero samples, and the calibration applies to stored ones.
        if pages.0.find_tag_unsigned(Tag::PhotometricInterpretation)? == Some(0u16) {
            values.iter_mut().for_each(|value| *value = white - *value);
        }
        calibration.apply(&mut values)?;
    }
    Ok(values)
}

/// Writes an ImageJ stack with the spacing and unit of `reference`.
pub fn write_mask(file: impl Write + Seek, reference: &Volume, voxels: &[u8]) -> TiffResult<()> {
    let ([width, height, depth], [x, y, z]) =
        (reference.get_axis_lengths(), reference.get_axis_spacings());
    // By convention, an affine without a unit is in millimetres.
    let is_world_space = reference.nifti_header.is_some() || !reference.affines.is_empty();
    let default_unit = if is_world_space { "mm" } else { "pixel" };
    let unit = reference.unit.as_ref().map_or(default_unit, |unit| &unit.name);
    let description = format!(
        "ImageJ=1.11a\nimages={depth}\nslices={depth}\nunit={unit}\nspacing={z}\nmin=0\nmax=1\n"
    );
    let to_resolution = |spacing: f64| {
        let pixels = (1e9 / spacing.max(1.0)).ceil();
        Rational { n: pixels as u32, d: (pixels * spacing).round().max(1.0) as u32 }
    };
    let mut encoder = TiffEncoder::new(file)?.with_compression(Compression::Packbits);
    for (index, slice) in voxels.chunks(width * height).enumerate() {
        let mut page = encoder.new_image::<Gray8>(width as u32, height as u32)?;
        if index == 0 {
            page.encoder().write_tag(Tag::ImageDescription, description.as_str())?;
        }
        page.resolution_unit(ResolutionUnit::None);
        page.x_resolution(to_resolution(x));
        page.y_resolution(to_resolution(y));
        page.write_data(slice)?;
    }
    Ok(())
}
