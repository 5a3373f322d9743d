"""What the reference implementation calls each approach."""

# The first name of each approach is the one in the published result files.
APPROACH_BY_REFERENCE_NAME: dict[str, str] = {
    "Baseline": "baseline",
    "EmptyCheatsheet": "empty",
    "default": "empty",
    "FullHistoryAppending": "full_history",
    "Dynamic_Retrieval": "retrieval",
    "DynamicCheatsheet_Cumulative": "cumulative",
    "DynamicCheatsheet_RetrievalSynthesis": "synthesis",
    "DynamicCheatsheet_CumulativeRetrieval": "hybrid",
}
