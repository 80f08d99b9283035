// Starts the page, and keeps all its parts in step with the form.

function update() {
  const reading = readForm();
  const paths = reading.faults ? [] : trees.map((_, tree) => pathOf(tree, reading.row));
  if (model.hasAllTrees) {
    showAnswer(reading);
    showSums(reading, paths);
    showDrivers(reading);
  }
  lightTrees(reading, paths);
  lightPicture(reading, paths);
}

watchForm(update);
watchPicture();
watchTrees();
byId("explained")?.addEventListener("input", update);
update();
