import isicbench


class MySystem(isicbench.System):
    decoding_settings = ("opening",)  # `load` does not read these, so --sweep loads the model once

    def load(self, items):
        """Load your model here."""

    def predict(self, items):
        return [self.describe(item) for item in items]

    def describe(self, item):
        if self.context.facts.kind == "explanation":
            return f"{self.context.settings['opening']} {item.caption}"
        # An upright RGB Pillow image. item.issue names what to speak of.
        image = item.image.open()
        red, green, blue = image.getpixel((image.width // 2, image.height // 2))
        return f"a {max((red, 'red'), (green, 'green'), (blue, 'blue'))[1]} thing"
