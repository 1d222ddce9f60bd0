"""The tuning of tracking. benchmarks/tracking.py measures what each rule is worth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionConfig:
    motion_check_s: float = 0.15
    """Between comparisons of the scene with its last scan."""
    fruitless_scan_s: float = 0.6
    """The longest wait between scans, where motion keeps turning out to be no face."""
    routine_scan_s: float = 2.0
    sitting_scan_s: float = 6.0
    """Between routine scans where only followed people move."""
    idle_scan_s: float = 30.0
    """And where nothing does."""
    restless_s: float = 6.0
    """Further motion in one place is nothing new for so long, beside a followed face."""
    small_face_px: int = 20
    """Motion over a square of this side starts a scan."""


@dataclass(frozen=True)
class FaceConfig:
    momentum_s: float = 0.25
    """A face is expected to go on moving as it was for so long."""
    tolerances_px: tuple[float, ...] = (1, 2, 2)
    """By which each Lucas-Kanade iteration may still be off, in the aligned picture."""
    mesh_interval_s: float = 8.0
    """Between meshes of a face that looks just as it did; less as it changes."""
    realign_s: float = 0.35
    """And of one that looks like somebody else, perhaps only because its alignment has drifted."""
    least_unchanged: float = 0.28
    """A keyframe is renewed at once if no more than this share of the face still looks as in it."""
    occlusion_step: float = 0.12
    """The change in the visible fraction that counts as an occluder coming or going."""
    unconfirmed_s: float = 2.0
    """The mesh will cling to a chair or a sleeve, so a face is lost if for so long neither the
    detectors nor recognition have confirmed it."""
    recent_s: float = 0.3
    """The time constant of the recent appearance, against which a jump is noticed."""


@dataclass(frozen=True)
class BodyConfig:
    check_s: float = 0.3
    """Between segmentations of a body that moves."""
    head_fraction: float = 0.4
    """The least share of a head's box that the person must fill."""
    familiar_fraction: float = 0.75
    """The least share of the person's pixels whose colours were seen on them before."""
    motionless_s: float = 2.0
    """A body that has not moved for so long may be a coat, and does not count until it does."""
    abandoned_s: float = 60.0
    """And after so long it is taken for one."""


@dataclass(frozen=True)
class SceneryConfig:
    shift_px: float = 0.35
    """The movement that counts, where a face is scaled to at most `patch_px`."""
    patch_px: int = 128
    patience_s: float = 1.0
    """A new face that has not moved by then is taken for scenery."""
    grace_s: float = 30.0
    """For which a face counts without moving, if found afresh on a named person at its old size."""
    short_grace_s: float = 0.5
    """And on any other person."""
    remember_s: float = 1.5
    """A face that has been still for so long is remembered as a picture, also while hidden."""
    rest_s: float = 3.0
    """The longest wait between looks at scenery."""
    portrait_fraction: float = 0.2
    """A face as wide as this share of the frame's short side may be a portrait."""
    portrait_s: float = 60.0
    """For how long a live camera's portrait counts as a person."""


@dataclass(frozen=True)
class TrackingConfig:
    detection: DetectionConfig = DetectionConfig()
    face: FaceConfig = FaceConfig()
    body: BodyConfig = BodyConfig()
    scenery: SceneryConfig = SceneryConfig()
    max_faces: int = 16
    missing_s: float = 2.0
    """A person who is looked for and not found keeps their track for so long."""
    gap_s: float = 6.0
    """After so long a gap between frames, a body is no proof of who is there."""
