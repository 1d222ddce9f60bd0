"""The tuning of tracking. benchmarks/tracking.py measures what each rule is worth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionConfig:
    motion_check_s: float = 0.15
    """The wait between comparisons of the scene with its last scan."""
    fruitless_scan_s: float = 0.6
    """The longest wait between scans, where motion keeps turning out to be no face."""
    routine_scan_s: float = 2.0
    """The wait between routine scans where something moves."""
    sitting_scan_s: float = 6.0
    """The wait between routine scans where only followed people move."""
    idle_scan_s: float = 30.0
    """The wait between routine scans where nothing moves."""
    arrival_s: float = 2.5
    """Beside a followed face, motion in one place starts scans only for this long."""
    restless_s: float = 6.0
    """It does so again once that place has been still for this long."""
    small_face_px: int = 20
    """Motion over a square of this side starts a scan."""


@dataclass(frozen=True)
class FaceConfig:
    momentum_s: float = 0.25
    """The time constant with which a face's predicted motion dies away."""
    tolerances_px: tuple[float, ...] = (1, 2, 2)
    """Each Lucas-Kanade iteration is the last if its step is under its number of aligned pixels."""
    mesh_interval_s: float = 8.0
    """The wait between meshes of a face that looks as it did. It shortens as the face changes."""
    realign_s: float = 0.35
    """The wait between meshes of a face that looks like another, perhaps from drift."""
    least_unchanged: float = 0.28
    """A keyframe is renewed at once if no more than this share of the face still looks as in it."""
    occlusion_step: float = 0.12
    """The change in the visible fraction that counts as an occluder coming or going."""
    recent_s: float = 0.3
    """The time constant of the recent appearance, against which a jump is noticed."""


@dataclass(frozen=True)
class BodyConfig:
    check_s: float = 0.3
    """The wait between segmentations of a body that moves."""
    head_fraction: float = 0.4
    """The least share of a head's box that the person must fill."""
    familiar_fraction: float = 0.75
    """The least share of the person's pixels whose colours were seen on them before."""
    near_width_share: float = 0.7
    """A face of this share of a head's width is about as near, so the body below it is its own."""
    motionless_s: float = 2.0
    """A body that has not moved for this long may be a coat, and does not count until it does."""
    abandoned_s: float = 60.0
    """A body that has not moved for this long is given up."""


@dataclass(frozen=True)
class SceneryConfig:
    shift_px: float = 0.35
    """The movement that counts, where a face is scaled to at most `patch_px`."""
    patch_px: int = 128
    patience_s: float = 1.0
    """A new face that has not moved by then is taken for scenery."""
    grace_s: float = 30.0
    """A face that is found afresh on a named person, at its old size, has this long to move."""
    short_grace_s: float = 0.5
    """A face that is found afresh on any other person has this long to move."""
    remember_s: float = 1.5
    """A face that has been still for this long is remembered as a picture, also while hidden."""
    rest_s: float = 3.0
    """The longest wait between looks at scenery."""
    portrait_fraction: float = 0.2
    """A face as wide as this share of the frame's short side may be a portrait."""
    portrait_s: float = 60.0
    """On a live camera, a portrait counts as a person for this long."""


@dataclass(frozen=True)
class TrackingConfig:
    detection: DetectionConfig = DetectionConfig()
    face: FaceConfig = FaceConfig()
    body: BodyConfig = BodyConfig()
    scenery: SceneryConfig = SceneryConfig()
    max_faces: int = 16
    missing_s: float = 2.0
    """A person who is looked for and not found keeps their track for this long."""
    gap_s: float = 6.0
    """After a longer gap between frames, a body is no proof of who is there."""
