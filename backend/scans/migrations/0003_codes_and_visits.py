"""Results and problems hold codes, where 0.1.0 stored English sentences. No figure changes."""

from django.db import migrations, models
from django.db.migrations.exceptions import IrreversibleError

LIMITS = {
    "The scan stops below the top of the lungs.": "apex_cut",
    "The scan stops above the lung bases.": "bases_cut",
    "Part of the lungs lies outside the field of view.": "sides_cut",
    "Slices are missing from the middle of the lungs.": "gap",
    "Too little lung was found for these to be whole adult lungs.": "too_short",
    "Only one lung was found. The other may be airless, removed or not scanned.": "one_lung",
    "The patient is under 18, and the models have seen only adults.": "child",
    "These are pictures with no density or scale. The stage describes them, not the patient.": "pictures",
    "Contrast was given, which makes the lungs look denser.": "contrast",
    "The slices are over 5 mm thick or apart, so small opacities blur.": "thick_slices",
    "A very sharp kernel adds noise that can hide or mimic ground glass.": "sharp_kernel",
    "The breath was shallow, which can mimic ground glass.": "shallow_breath",
    "The images were compressed with loss.": "lossy",
}
CHANGE_LIMITS = {
    "One of the scans does not show the whole lungs.": "not_whole",
    "The patient is under 18, and the models have seen only adults.": "child",
    "Only one of the scans was made with contrast.": "contrast",
    "Only one of the scans was made with a very sharp kernel.": "kernel",
    "Only one of the scans has slices over 5 mm.": "thickness",
    "The lungs' volumes differ by over a quarter, so the breaths were unalike.": "breath",
    "The scans were analysed by different versions of the model.": "models",
    "The lungs could not be aligned. Check that both scans are one patient's.": "misaligned",
    "The marked opacity has changed, but the density does not bear that out.": "marks_only",
    "The extent of the opacity and its consolidation have moved opposite ways.": "mixed",
}
CHOICES = {
    "It is the only axial series.": "only",
    "Of the series that show the whole lungs, it suits the models best.": "whole",
    "No series shows the whole lungs, and this one shows the most.": "most",
    "It was chosen by hand.": "asked",
}
SKIPS = {
    "Not part of the scan": "not_scan",
    "A duplicate": "duplicate",
    "A mask, not a scan": "mask",
    "No lung was found in this picture": "no_lung",
    "A DICOM file with no image": "no_image",
    "An MR scan": "mr",
    "An X-ray": "x_ray",
    "An ultrasound scan": "ultrasound",
    "A PET scan": "pet",
    "Not a CT image": "not_ct",
    "A scout view": "scout",
    "A dose sheet or screenshot": "screenshot",
    "A coronal or sagittal view": "not_axial",
}
PROBLEMS = {
    "There is no file or folder at %(path)s.": "no_path",
    "No images were found. Send a DICOM folder or zip, a NIfTI file, or BMP, PNG or JPEG slices.": "no_images",
    "The file %(name)s is damaged or cut short. Export the scan again and resend it.": "damaged",
    "The file %(name)s holds a blank image. Export the scan again and resend it.": "blank",
    "The path %(name)s leads out of its zip. Zip the scan's folder again.": "path_leaves_zip",
    "%(name)s has a password or an unusual compression. Unpack it and send the folder.": "locked_zip",
    "There are more than %(most)s files. Send one study at a time.": "too_many_files",
    "The files unpack to more than %(most)s GB. Send the chest series alone.": "too_large",
    "A deflated file unpacks to more than %(most)s MB. Export the scan uncompressed.": "too_large_deflated",
    "The scan has more than %(most)s slices. Send a series with thicker slices.": "too_many_slices",
    "The slices are larger than %(most)s x %(most)s pixels. Send a smaller reconstruction.": "slices_too_large",
    "The pictures are over %(side)s pixels a side or %(total)s megapixels in all. Send fewer or smaller ones, or the DICOM series.": "pictures_too_large",
    "The files show more than one patient: %(first)s and %(second)s. Send each patient's scan by itself.": "two_patients",
    "There are several volumes (%(first)s, %(second)s), and nothing says whose they are. Send one at a time.": "two_volumes",
    "There is no series %(number)s in these files.": "no_such_series",
    "There is no axial CT here. Found instead: %(found)s. Send the axial chest series.": "no_axial_ct",
    "%(name)s is not a single 3D grey volume. Send one CT.": "not_a_volume",
    "%(name)s does not say which way the patient lies, so left and right are unknown. Convert it again from DICOM, or send the DICOM series.": "no_orientation",
    "A spacing of %(size)s mm cannot be right for a chest CT. Export the scan again.": "spacing",
    "Air and soft tissue are not where they should be, so the values are not Hounsfield units. Send the original DICOM series.": "not_hounsfield",
    "No lungs were found in %(series)s. It may show another part of the body, or not be a CT. Send an axial chest CT.": "no_lungs",
    "The analysis stopped three times. Try again, or send the scan afresh.": "gave_up",
    "The analysis ran too long and was stopped. Send the chest series alone.": "too_slow",
}


def with_codes(result):
    series = result["series"]
    result["limit_codes"] = [LIMITS[sentence] for sentence in result.pop("limits")]
    series["reason_code"] = CHOICES[series.pop("reason")]
    series["skipped_codes"] = {name: SKIPS[why] for name, why in series.pop("skipped").items()}
    for one in (series, *series["others"]):
        one["visit"] = 1
    return result | {"effusion_ml": None, "emphysema_percent": None}


def change_with_codes(change):
    change["limit_codes"] = [CHANGE_LIMITS[sentence] for sentence in change.pop("limits")]
    return change


def problem_with_code(problem):
    values = problem["values"]
    if "found" in values:
        values["found"] = SKIPS[values["found"]]
    return {"code": PROBLEMS[problem["template"]], "values": values}


def with_nesting(instances):
    return [instance | {"within": []} for instance in instances]


def to_codes(apps, _editor):
    for model, field, rewritten in (
        ("Analysis", "result", with_codes),
        ("Correction", "result", with_codes),
        ("Comparison", "result", change_with_codes),
        ("Analysis", "problem", problem_with_code),
        ("Comparison", "problem", problem_with_code),
        ("OriginalSeries", "instances", with_nesting),
    ):
        rows = apps.get_model("scans", model).objects
        for pk in list(rows.values_list("pk", flat=True)):
            row = rows.filter(pk=pk)
            if stored := row.values_list(field, flat=True).get():
                row.update(**{field: rewritten(stored)})


def back_if_empty(apps, _editor):
    """Restoring an older backup takes a new, empty database back to that backup's schema."""
    if apps.get_model("scans", "Analysis").objects.exists():
        raise IrreversibleError("Stored results cannot be turned back into those of 0.1.0.")


class Migration(migrations.Migration):
    dependencies = [("scans", "0002_acquisitions_and_drafts")]

    operations = [
        migrations.AddField(
            model_name="analysis",
            name="visit",
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.RunPython(to_codes, back_if_empty),
    ]
