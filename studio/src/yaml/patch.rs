//! Finds where each changed value stands in a text, and replaces only that.

use std::ops::Range;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, Span, StructureStyle};

use super::{
    same,
    writer::{after_a_key, block, flow},
};

/// Where a value stands in the text.
struct Node {
    bytes: Range<usize>,
    is_block: bool,
    /// In a map, each key is followed by its value.
    children: Vec<Node>,
    text: String,
}

pub fn patch_all(text: &str, old: &[Value], new: &[Value]) -> Option<String> {
    let mut events = Parser::new_from_str(text).map_while(Result::ok);
    // An empty document is not among `old`.
    let roots = std::iter::from_fn(|| parse(&mut events)).filter(|root| !root.children.is_empty());
    let mut editor = Editor {
        text,
        edits: Vec::new(),
    };
    for ((root, old), new) in roots.zip(old).zip(new) {
        editor.patch(&root, old, new);
    }
    editor
        .edits
        .sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let (mut edited, mut done) = (String::new(), 0);
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for (bytes, replacement) in editor.edits {
        edited += text.get(done..bytes.start)?;
        edited += &replacement.replace('\n', line_end);
        done = bytes.end;
    }
    Some(edited + &text[done..])
}

/// The next value, or `None` at the end of the text or of a collection.
fn parse<'a>(events: &mut impl Iterator<Item = (Event<'a>, Span)>) -> Option<Node> {
    fn next<'a>(events: &mut impl Iterator<Item = (Event<'a>, Span)>) -> Result<Node, usize> {
        loop {
            let (event, span) = events.next().ok_or(0usize)?;
            let mut node = Node {
                bytes: span.byte_range().unwrap_or_default(),
                is_block: false,
                children: Vec::new(),
                text: String::new(),
            };
            match event {
                Event::Scalar { value, .. } => node.text = value.into(),
                Event::Alias { .. } => {}
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => return Err(node.bytes.end),
                Event::MappingStart { style, .. } | Event::SequenceStart { style, .. } => {
                    let end = loop {
                        match next(events) {
                            Ok(child) => node.children.push(child),
                            Err(end) => break end,
                        }
                    };
                    node.is_block = style == StructureStyle::Block;
                    node.bytes.end = node
                        .children
                        .last()
                        .filter(|_| node.is_block)
                        .map_or(end, |last| last.bytes.end);
                }
                _ => continue,
            }
            return Ok(node);
        }
    }
    next(events).ok()
}

struct Editor<'a> {
    text: &'a str,
    edits: Vec<(Range<usize>, String)>,
}

impl Editor<'_> {
    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |before| before + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..]
            .find(['\r', '\n'])
            .map_or(self.text.len(), |length| at + length)
    }

    fn remove_lines(&mut self, bytes: Range<usize>) {
        let start = self.text[..self.line_start(bytes.start)]
            .strip_suffix('\n')
            .unwrap_or_default()
            .trim_end_matches('\r')
            .len();
        self.edits
            .push((start..self.line_end(bytes.end), String::new()));
    }

    fn add_lines(&mut self, after: usize, lines: String) {
        self.edits
            .push((self.line_end(after)..self.line_end(after), lines));
    }

    fn patch(&mut self, node: &Node, old: &Value, new: &Value) {
        let indent = node.bytes.start - self.line_start(node.bytes.start);
        match (old, new) {
            _ if same(old, new) => {}
            (Value::Object(before), Value::Object(after))
                if !after.is_empty()
                    && node.children.len() == 2 * before.len()
                    && (before.keys().eq(after.keys()) || self.has_own_lines(node)) =>
            {
                for [key, value] in node.children.as_chunks().0 {
                    match after.get(&key.text) {
                        Some(field)
                            if value.bytes.len() <= 1
                                && old[&key.text].is_null()
                                && !field.is_null() =>
                        {
                            let after_colon = key.bytes.end + 1;
                            self.edits.push((
                                after_colon..value.bytes.end.max(after_colon),
                                after_a_key(field, &[], indent),
                            ));
                        }
                        Some(field) => self.patch(value, &old[&key.text], field),
                        None => self.remove_lines(key.bytes.start..value.bytes.end),
                    }
                }
                let added: serde_json::Map<_, _> = after
                    .clone()
                    .into_iter()
                    .filter(|(key, _)| !before.contains_key(key))
                    .collect();
                if !added.is_empty() {
                    self.add_lines(node.bytes.end, block(&added.into(), indent));
                }
            }
            (Value::Array(before), Value::Array(after))
                if !after.is_empty()
                    && node.children.len() == before.len()
                    && (before.len() == after.len() || node.is_block) =>
            {
                // The ends that agree stay, and so do their comments.
                let kept = (before.iter().rev().zip(after.iter().rev()))
                    .take(before.len().min(after.len()) - 1)
                    .take_while(|(a, b)| same(a, b))
                    .count();
                let (items, after) = (
                    &node.children[..before.len() - kept],
                    &after[..after.len() - kept],
                );
                for (index, item) in items.iter().enumerate() {
                    match after.get(index) {
                        Some(value) => self.patch(item, &before[index], value),
                        None => self.remove_lines(item.bytes.clone()),
                    }
                }
                if let Some((last, added @ [_, ..])) = items.last().zip(after.get(items.len()..)) {
                    let line = &self.text[self.line_start(last.bytes.start)..];
                    self.add_lines(
                        last.bytes.end,
                        block(&added.into(), line.len() - line.trim_start().len()),
                    );
                }
            }
            _ => self.replace(node, new),
        }
    }

    fn has_own_lines(&self, map: &Node) -> bool {
        map.is_block
            && self.text[self.line_start(map.bytes.start)..map.bytes.start]
                .trim()
                .is_empty()
    }

    fn replace(&mut self, node: &Node, new: &Value) {
        let keys: Vec<&str> = node
            .children
            .iter()
            .step_by(2)
            .map(|key| key.text.as_str())
            .collect();
        let mut bytes = node.bytes.clone();
        if let Some(first) = node.children.first().filter(|_| node.is_block) {
            // A list's dash may stand as far left as its key, where nothing else may.
            let dash = self.text[..first.bytes.start]
                .trim_end()
                .strip_suffix('-')
                .filter(|_| first.bytes.start > bytes.start || new.is_array());
            bytes.start = dash.map_or(bytes.start, str::len);
        }
        let before = self.text[..bytes.start].trim_end();
        let line = &self.text[self.line_start(before.len())..before.len()];
        if !line.ends_with(':') || line.contains(['#', '{', '[']) {
            let space = if node.is_block { " " } else { "" };
            return self
                .edits
                .push((bytes, format!("{space}{}", flow(new, &keys))));
        }
        let indent = line.len() - line.trim_start_matches([' ', '-']).len();
        self.edits
            .push((before.len()..bytes.end, after_a_key(new, &keys, indent)));
    }
}
