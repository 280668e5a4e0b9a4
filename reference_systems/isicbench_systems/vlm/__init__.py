"""Systems over any image-to-text model of transformers."""
