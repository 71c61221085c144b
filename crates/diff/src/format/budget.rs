//! Fits a report into a number of bytes by leaving out whole blocks, the least important first.

use super::words::count;

/// Blocks are given room in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Headline,
    Alert,
    Footer,
    Detail,
    Object,
    Remark,
}

struct Block {
    rank: Rank,
    text: String,
    /// Written once, before the first block that has it.
    heading: Option<usize>,
}

#[derive(Default)]
pub struct Page {
    blocks: Vec<Block>,
    headings: Vec<String>,
}

impl Page {
    pub fn push(&mut self, rank: Rank, text: String) {
        self.blocks.push(Block { rank, text, heading: None });
    }

    /// Adds blocks whose heading is left out if they all are.
    pub fn push_under(&mut self, heading: String, blocks: impl IntoIterator<Item = (Rank, String)>) {
        let index = Some(self.headings.len());
        self.headings.push(heading);
        self.blocks.extend(blocks.into_iter().map(|(rank, text)| Block { rank, text, heading: index }));
    }

    /// `notice` dresses the sentence that says what was left out.
    pub fn finish(self, limit: Option<usize>, notice: impl Fn(&str) -> String) -> String {
        let whole = self.write(&vec![true; self.blocks.len()]);
        let Some(limit) = limit.filter(|limit| whole.len() > *limit) else { return whole };
        let longest_notice = notice(&self.left_out(&vec![false; self.blocks.len()])).len();
        let mut room = limit.saturating_sub(longest_notice);
        let mut order: Vec<usize> = (0..self.blocks.len()).collect();
        order.sort_by_key(|index| self.blocks[*index].rank);
        let (mut is_kept, mut has_heading) = (vec![false; order.len()], vec![false; self.headings.len()]);
        for index in order {
            let block = &self.blocks[index];
            let heading = block.heading.filter(|heading| !has_heading[*heading]);
            if let Some(rest) = room.checked_sub(block.text.len() + heading.map_or(0, |at| self.headings[at].len())) {
                (room, is_kept[index]) = (rest, true);
                heading.into_iter().for_each(|heading| has_heading[heading] = true);
            }
        }
        let mut page = self.write(&is_kept) + &notice(&self.left_out(&is_kept));
        page.truncate(page.floor_char_boundary(limit));
        page
    }

    fn write(&self, is_kept: &[bool]) -> String {
        let (mut out, mut heading) = (String::new(), None);
        for (block, _) in self.blocks.iter().zip(is_kept).filter(|(_, is_kept)| **is_kept) {
            if std::mem::replace(&mut heading, block.heading) != block.heading {
                out.extend(block.heading.map(|index| self.headings[index].as_str()));
            }
            out.push_str(&block.text);
        }
        out
    }

    fn left_out(&self, is_kept: &[bool]) -> String {
        let ranks = || self.blocks.iter().zip(is_kept).filter(|(_, is_kept)| !**is_kept).map(|(block, _)| block.rank);
        let [objects, alerts] = [Rank::Object, Rank::Alert].map(|rank| ranks().filter(|it| *it == rank).count());
        let parts = [(alerts, "alert"), (objects, "object"), (ranks().count() - alerts - objects, "note")];
        let parts: Vec<_> = parts.iter().filter(|part| part.0 > 0).map(|(number, noun)| count(*number, noun)).collect();
        format!("Left out to fit the size limit: {}.", parts.join(", "))
    }
}
