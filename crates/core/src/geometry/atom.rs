//! Atoms, as files of chemistry list them.

use glam::DVec3;

const SYMBOLS: &str = "X H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr \
    Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu \
    Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr";

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Atom {
    /// The atomic number, or 0 if that is not known.
    pub element: usize,
    pub position: DVec3,
}

impl Atom {
    /// `element` is an atomic number, or starts with a symbol, as `Fe_pv` does.
    pub fn new(element: &str, position: DVec3) -> Self {
        let symbol = element.split(|each: char| !each.is_ascii_alphabetic()).next().unwrap_or_default();
        let number =
            element.parse().ok().or_else(|| SYMBOLS.split(' ').position(|each| each.eq_ignore_ascii_case(symbol)));
        Self { element: number.filter(|&number| number < SYMBOLS.split(' ').count()).unwrap_or(0), position }
    }

    pub fn symbol(&self) -> &'static str {
        SYMBOLS.split(' ').nth(self.element).unwrap_or("X")
    }
}
