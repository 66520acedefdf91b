"""The anywidget classes, their static fallback, and the IPython extension."""
