//! Reads QR codes with rqrr, which shares no code with the encoder.

use std::io::Cursor;

/// What the code in the picture says, and the picture's width and height.
pub(crate) fn scan_png(file: &[u8]) -> (String, (usize, usize)) {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().unwrap();
    let mut samples = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut samples).unwrap();
    let size = (frame.width as usize, frame.height as usize);
    let is_dark = |x, y| samples[y * frame.line_size + x * frame.color_type.samples()] < 128;
    (scan(size, is_dark), size)
}

/// Block characters, as a dark terminal shows them.
pub(crate) fn scan_text(text: &str) -> String {
    const SCALE: usize = 4;
    let lines: Vec<Vec<_>> = text.lines().map(|line| line.chars().collect()).collect();
    let is_dark = |x: usize, y: usize| {
        let half = ['▀', '▄'][y / SCALE % 2];
        ![half, '█'].contains(&lines[y / SCALE / 2][x / SCALE])
    };
    scan((lines[0].len() * SCALE, lines.len() * 2 * SCALE), is_dark)
}

fn scan((width, height): (usize, usize), is_dark: impl FnMut(usize, usize) -> bool) -> String {
    let mut picture = rqrr::PreparedImage::prepare_from_bitmap(width, height, is_dark);
    // A dense code can hold what looks like the corner of another.
    let found = picture
        .detect_grids()
        .iter()
        .find_map(|grid| grid.decode().ok());
    found.expect("the picture holds a QR code").1
}
