<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.thaw.thaw</id>
  <name>Thaw</name>
  <summary>Steer a neural network while it trains</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Thaw is a workbench in which the layers of a neural network are frozen and thawed with a
      click while it trains, and the losses and gradients show at once what that does.
    </p>
    <ul>
      <li>Let submodels take turns, and choose which loss trains which part</li>
      <li>See where a gradient is cut, and repair it</li>
      <li>Replay, rewind and compare runs, bit for bit</li>
      <li>Import models from ONNX, and take the weights back to PyTorch</li>
    </ul>
  </description>
  <launchable type="desktop-id">thaw.desktop</launchable>
  <provides>
    <binary>thaw</binary>
    <library>libthaw.so.1</library>
    <mediatype>application/x-onnx</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="1.2.0" date="2027-01-04"/>
    <release version="1.1.0" date="2026-12-29"/>
    <release version="1.0.0" date="2026-12-25"/>
  </releases>
</component>
