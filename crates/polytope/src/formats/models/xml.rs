//! An XML document as a series of elements, each with the names of those that enclose it.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use shiftbench_base::text::{excerpt, line_around};
use shiftbench_base::{Error, Locate, Result, invalid, limit};

const MAX_DEPTH: usize = 1_000;

/// The start of an element. Names lose their namespace's prefix, which each file chooses freely.
pub(super) struct Element<'a> {
    tag: &'a BytesStart<'a>,
    /// The names from the root down to this element's own.
    pub path: &'a [&'a str],
    /// Where it starts in the text.
    pub offset: usize,
}

impl Element<'_> {
    pub fn attribute(&self, name: &str) -> Result<Option<String>> {
        for attribute in self.tag.attributes() {
            let attribute = attribute.map_err(malformed)?;
            if attribute.key.local_name().into_inner() == name {
                let value = attribute.normalized_value(XmlVersion::Implicit1_0);
                return Ok(Some(value.map_err(malformed)?.trim().to_owned()));
            }
        }
        Ok(None)
    }

    pub fn required(&self, name: &str) -> Result<String> {
        let element = self.tag.local_name().into_inner();
        let value = self.attribute(name)?.filter(|value| !value.is_empty());
        value.ok_or_else(|| invalid!("<{element}> has no `{name}`"))
    }

    pub fn boolean(&self, name: &str) -> Result<Option<bool>> {
        let Some(value) = self.attribute(name)? else { return Ok(None) };
        match value.to_lowercase().as_str() {
            "true" | "1" => Ok(Some(true)),
            "false" | "0" => Ok(Some(false)),
            _ => Err(invalid!("`{name}` must be true or false, not `{}`", excerpt(&value))),
        }
    }

    /// Whether the element declares a namespace whose address ends so.
    pub fn declares_namespace(&self, ending: &str) -> bool {
        self.tag.attributes().flatten().any(|attribute| {
            attribute.key.as_namespace_binding().is_some() && attribute.value.ends_with(ending)
        })
    }
}

/// Calls `visit` on each element in order, and adds the line to any error.
pub(super) fn visit_elements(
    text: &str,
    mut visit: impl FnMut(&Element<'_>) -> Result<()>,
) -> Result<()> {
    let mut reader = Reader::from_str(text);
    let mut path: Vec<&str> = Vec::new();
    loop {
        let offset = reader.buffer_position() as usize;
        let place = || line(text, offset);
        let (tag, is_empty) = match reader.read_event().map_err(malformed).at(place)? {
            Event::Start(tag) => (tag, false),
            Event::Empty(tag) => (tag, true),
            Event::End(_) => {
                path.pop();
                continue;
            }
            Event::Eof => {
                let Some(open) = path.last().copied().map(excerpt) else { return Ok(()) };
                return Err(invalid!("<{open}> is never closed, so the file may be truncated"));
            }
            _ => continue,
        };
        check_depth(path.len() + 1).at(place)?;
        // Taken from the text, because the tag's own copy does not outlive this event.
        let name_end = offset + 1 + tag.name().into_inner().len();
        let name_start = name_end - tag.local_name().into_inner().len();
        path.push(text.get(name_start..name_end).unwrap_or_default());
        visit(&Element { tag: &tag, path: &path, offset }).at(place)?;
        if is_empty {
            path.pop();
        }
    }
}

fn check_depth(depth: usize) -> Result<()> {
    limit!(Fields, depth, MAX_DEPTH, "the elements nest past the limit of {MAX_DEPTH} levels");
    Ok(())
}

/// The place of an offset, for a message.
pub(super) fn line(text: &str, offset: usize) -> String {
    format!("line {}", line_around(text, offset).0)
}

fn malformed(error: impl ToString) -> Error {
    let message = error.to_string();
    invalid!("the XML is malformed: {}", &message[..message.floor_char_boundary(200)])
}
