import pytest

from physix import InputError
from physix.training.folder import claim_folder
from physix.training.recipe import Recipe


def claim(recipe):
    claim_folder(recipe.out, recipe.settings())


def test_a_folder_serves_only_the_recipe_that_first_claimed_it(tmp_path):
    recipe = Recipe(out=tmp_path / "new" / "run", system_ids=("lorenz",), steps=7)
    claim(recipe)
    with pytest.raises(InputError, match=r"other settings \(steps 7\)"):
        claim(Recipe(out=recipe.out, system_ids=("lorenz",), steps=8))
    claim(recipe)


@pytest.mark.parametrize("name", ["notes.txt", "recipe.json"])
def test_a_folder_of_other_files_is_left_as_it_is(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        claim(Recipe(out=tmp_path))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        claim(Recipe(out=tmp_path / "file"))
