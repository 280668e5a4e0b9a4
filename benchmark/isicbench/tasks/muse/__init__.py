"""Multimodal sarcasm explanation (Desai, Chakraborty and Akhtar, 2022)."""
