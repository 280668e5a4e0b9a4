"""From submissions to results: scores with intervals, and paired comparisons."""
