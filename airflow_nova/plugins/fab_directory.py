"""The directory protocol on Flask-AppBuilder's users and roles."""


class FabDirectory: ...
