//! Labelled images, as CSV or as MNIST's pair of IDX files.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::path::Path;

use shiftbench_base::table::{Expected, Table};
use shiftbench_base::{Locate, Result, ensure, invalid, text};

const CLASS_NAMES: [&str; 2] = ["label", "class"];

/// Images of one size, grouped by class.
#[derive(Debug, Default, PartialEq)]
pub struct Images {
    /// The numbers in one image.
    pub(crate) width: usize,
    /// Each class's images, end to end.
    pub(crate) classes: BTreeMap<i64, Vec<f32>>,
}

/// An IDX file of images needs its labels beside it, under MNIST's names.
pub(crate) fn read_images(path: &Path) -> Result<Images> {
    let read = || {
        let mut source = text::open(path)?;
        if source.fill_buf()?.starts_with(&[0, 0]) {
            from_idx(source, path)
        } else {
            from_csv(&text::decode(source)?)
        }
    };
    read().at(|| path.display())
}

fn from_idx(source: impl Read, path: &Path) -> Result<Images> {
    let ([count, rows, columns], pixels) = idx_array(source, "images")?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let beside = path.with_file_name(name.replace("images", "labels").replace("idx3", "idx1"));
    ensure!(beside != path, "to find the labels, the name must be like train-images-idx3-ubyte");
    let labels = text::open(&beside).and_then(|source| idx_array(source, "labels"));
    let ([labelled], labels) = labels.at(|| format!("its labels, {}", beside.display()))?;
    ensure!(labelled == count, "{count} images, but {labelled} labels in {}", beside.display());
    let mut images = Images { width: rows * columns, ..Images::default() };
    for (image, label) in pixels.chunks(images.width).zip(labels) {
        images.classes.entry(label.into()).or_default().extend(image.iter().map(|&x| f32::from(x)));
    }
    Ok(images)
}

/// Two zero bytes, the type, the number of axes, each one's big-endian length, and the data.
fn idx_array<const AXES: usize>(
    mut source: impl Read,
    what: &str,
) -> Result<([usize; AXES], Vec<u8>)> {
    let mut bytes = Vec::new();
    let start = 4 + 4 * AXES;
    source.read_to_end(&mut bytes)?;
    let header =
        bytes.get(..start).ok_or_else(|| invalid!("the file is truncated in its header"))?;
    let words = header.as_chunks::<4>().0;
    ensure!(
        words[0] == [0, 0, 8, AXES as u8],
        "not an IDX file of {what}, which starts with the bytes 0 0 8 {AXES}"
    );
    let sizes = std::array::from_fn(|axis| u32::from_be_bytes(words[axis + 1]) as usize);
    let promised = sizes.iter().map(|&size| size as u128).product();
    let held = bytes.len() - start;
    ensure!(promised > 0u128, "the file holds no {what}");
    ensure!(
        held as u128 == promised,
        "the file is {}: its header promises {promised} bytes of {what}, and it holds {held}",
        if (held as u128) < promised { "truncated" } else { "too long" }
    );
    bytes.drain(..start);
    Ok((sizes, bytes))
}

/// A row is an image and its class, which comes last unless a header calls it `label` or `class`.
fn from_csv(text: &str) -> Result<Images> {
    let table = Table::new(text);
    let expected = Expected { names: &CLASS_NAMES, may_count_from_zero: false };
    let table = table.numeric(&expected, &mut Vec::new())?;
    let mut pixels = table.columns.clone();
    pixels.retain(|column| !table.is_index(column));
    ensure!(pixels.len() >= 2, "a row needs at least two numbers");
    let class = table.column_named(&CLASS_NAMES)?.unwrap_or(&pixels[pixels.len() - 1]).clone();
    pixels.retain(|column| column.index != class.index);
    let mut images = Images { width: pixels.len(), ..Images::default() };
    for row in table.rows() {
        let row = row?;
        let label = row.number(&class)?;
        if label.fract() != 0.0 || label.abs() > 1e15 {
            return Err(row.locate(invalid!("the class must be a whole number, not {label}")));
        }
        let image = images.classes.entry(label as i64).or_default();
        for column in &pixels {
            let pixel = row.number(column)?;
            if pixel.abs() > 1e30 {
                return Err(row.locate(invalid!("the value {pixel:e} is past the limit of 1e30")));
            }
            image.push(pixel as f32);
        }
    }
    Ok(images)
}
