"""The label formats of other tools, a module each. `catalogue.FORMATS` lists them."""
