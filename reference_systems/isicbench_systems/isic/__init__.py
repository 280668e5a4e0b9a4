"""The ISIC paper's speakers, and a probe for the `named` track."""
