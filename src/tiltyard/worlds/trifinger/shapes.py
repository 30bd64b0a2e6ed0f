"""The links' shapes, as convex stacks of rounded sections fitted to the real parts."""

from typing import NamedTuple

import numpy as np

from tiltyard.worlds.trifinger.portable.figures import Floats

# The tip is a ball on a short neck, which runs up into the lower link.
TIP_NECK = 0.012


class Section(NamedTuple):
    """A cross-section of a link, which is symmetric about the plane in which its joint turns.

    Attributes:
        along: Its position on the link's long axis.
        inner: Its minimum x.
        outer: Its maximum x.
        half_width: Half its extent on the third axis.
        inner_squareness: The exponent of a superellipse on the inner side. 2 is round, and 4 is a
            rounded box.
        outer_squareness: The same for the outer side.
    """

    along: float
    inner: float
    outer: float
    half_width: float
    inner_squareness: float
    outer_squareness: float


class Shape(NamedTuple):
    """A link's sections, in order along the axis y (1) or z (2) of its own frame."""

    axis: int
    sections: tuple[Section, ...]

    def rings(self, corners: int, padding: float = 0.0) -> Floats:
        """Return points around each section, of shape (sections, corners, 3)."""
        along, inner, outer, half_width, inside, outside = np.array(self.sections).T[..., None]
        angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
        cos, sin = np.cos(angles).round(14), np.sin(angles).round(14)
        power = np.where(cos < 0, 2 / inside, 2 / outside)
        across, sideways = (np.sign(part) * abs(part) ** power for part in (cos, sin))
        points = np.empty((len(self.sections), corners, 3))
        points[..., 0] = (inner + outer) / 2 + ((outer - inner) / 2 + padding) * across
        points[..., 3 - self.axis] = (half_width + padding) * sideways
        points[..., self.axis] = along
        return points


UPPER_LINK = Shape(
    1,
    (
        Section(0.0239, -0.0120, 0.0143, 0.0129, 2.5, 2.0),
        Section(0.0435, -0.0129, 0.0180, 0.0235, 3.7, 7.2),
        Section(0.1002, -0.0156, 0.0192, 0.0261, 2.4, 2.8),
        Section(0.2404, -0.0223, 0.0222, 0.0222, 2.0, 2.0),
    ),
)
MIDDLE_LINK = Shape(
    2,
    (
        Section(-0.1822, 0.0264, 0.0494, 0.0096, 3.3, 2.7),
        Section(-0.1745, 0.0229, 0.0515, 0.0193, 3.8, 4.6),
        Section(-0.1640, 0.0214, 0.0517, 0.0237, 3.6, 5.6),
        Section(-0.0104, -0.0006, 0.0496, 0.0216, 20.0, 4.1),
        Section(0.0073, -0.0010, 0.0314, 0.0214, 20.0, 2.0),
        Section(0.0203, -0.0005, 0.0182, 0.0099, 15.3, 2.4),
    ),
)
LOWER_LINK = Shape(
    2,
    (
        Section(-0.1450, 0.0103, 0.0277, 0.0086, 2.0, 2.0),
        Section(-0.0137, -0.0007, 0.0283, 0.0201, 20.0, 2.5),
        Section(0.0057, -0.0009, 0.0234, 0.0218, 20.0, 2.2),
        Section(0.0203, -0.0005, 0.0168, 0.0109, 9.3, 6.3),
    ),
)
LINKS = (UPPER_LINK, MIDDLE_LINK, LOWER_LINK)
