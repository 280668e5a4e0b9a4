"""Human evaluation after the two papers: a blinded design, the raters' answers, and their analysis."""
