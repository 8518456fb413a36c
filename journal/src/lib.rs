//! Hash-chained, append-only JSONL with signed seals.
