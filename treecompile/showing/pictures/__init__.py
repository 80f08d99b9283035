"""One tree as a picture: what each card says, where it goes, and the drawing itself."""
