# Run 1 of 3. The bundled DEM sorts the faces and traces their lenses, so these weights keep its licence.
_base_: [../dem.yml, common.yml]
name: gpu_dem

network_g:
  widths: [48, 96, 192, 256]
  depths: [2, 2, 3, 2]
  heads: 8

train:
  total_iter: 150000
  compile: true
  loss_weights: {rms: 1.0, l1: 0.7, edge: 0.3, detail: 1.2, colour: 1.0, masks: 0.06, eyewear: 0.004}
