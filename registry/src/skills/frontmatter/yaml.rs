//! YAML as a tree of the text that was written, within bounds.

use std::collections::HashMap;
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::FormatError;

pub(crate) const MAX_DEPTH: usize = 32;
/// Bytes of text plus one for each node, with aliases counted as if written out.
pub(crate) const MAX_EXPANDED: usize = 1 << 20;

/// Scalars stay text, so that `1.10` is not `1.1`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Node {
    Null,
    Text(Rc<str>),
    List(Rc<[Node]>),
    /// Keys and values, alternating.
    Map(Rc<[Node]>),
}

impl Node {
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn pairs(&self) -> &[[Node; 2]] {
        match self {
            Self::Map(items) => items.as_chunks().0,
            _ => &[],
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.pairs().iter().find(|[name, _]| name.text() == Some(key)).map(|[_, value]| value)
    }
}

struct Open {
    items: Vec<Node>,
    anchor: usize,
    size_before: usize,
    depth: usize,
}

/// The first document in `text`, or `None` if it is not YAML.
pub(crate) fn parse(text: &str) -> Result<Option<Node>, FormatError> {
    let mut anchors: HashMap<usize, (Node, usize, usize)> = HashMap::new();
    let mut open: Vec<Open> = Vec::new();
    let (mut size, mut root) = (0, None);
    for event in Parser::new_from_str(text) {
        let Ok((event, _)) = event else { return Ok(None) };
        let (node, anchor, size_before, depth) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push(Open { items: Vec::new(), anchor, size_before: size, depth: 1 });
                size += 1;
                if open.len() > MAX_DEPTH {
                    return Err(FormatError::TooDeep);
                }
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(closed) = open.pop() else { return Ok(None) };
                let wrap = if event == Event::MappingEnd { Node::Map } else { Node::List };
                (wrap(closed.items.into()), closed.anchor, closed.size_before, closed.depth)
            }
            Event::Scalar(text, style, anchor, _) => {
                let null = style == ScalarStyle::Plain && is_null(&text);
                let node = if null { Node::Null } else { Node::Text(text.as_ref().into()) };
                size += text.len() + 1;
                (node, anchor, size - text.len() - 1, 0)
            }
            Event::Alias(anchor) => {
                let Some((node, weight, depth)) = anchors.get(&anchor) else { return Ok(None) };
                size += weight;
                (node.clone(), 0, size - weight, *depth)
            }
            Event::StreamEnd => break,
            _ => continue,
        };
        if size > MAX_EXPANDED {
            return Err(FormatError::AliasBomb);
        }
        if open.len() + depth > MAX_DEPTH {
            return Err(FormatError::TooDeep);
        }
        if anchor != 0 {
            anchors.insert(anchor, (node.clone(), size - size_before, depth));
        }
        match open.last_mut() {
            Some(parent) => {
                parent.depth = parent.depth.max(depth + 1);
                parent.items.push(node);
            }
            None => root = root.or(Some(node)),
        }
    }
    Ok(root)
}

pub(crate) fn is_null(plain: &str) -> bool {
    matches!(plain, "" | "~" | "null" | "Null" | "NULL")
}
