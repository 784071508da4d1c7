# Run 1 of 3. The bundled DEM sorts the faces and traces their lenses, so these weights keep its licence.
_base_: [../dem.yml, common.yml]
name: gpu_dem

network_g:
  widths: [48, 96, 192, 256]
  depths: [2, 2, 3, 2]
  heads: 8

train:
  total_iter: 150000
