//! Selection of the kernels that are compiled for an instruction set, a stencil and a capacity
//! type.

use std::marker::PhantomData;
use std::ops::Range;

use cocut_core::simd::get_portable_token;
use cocut_core::vectorize;
use fearless_simd::{Level, Simd};

use super::bitset::{self, TileBitset};
use super::capacities::Capacities;
use super::flow_value::{self, CutCost};
use super::frontier::{self, Frontier};
use super::layout::Layout;
use super::load::{self, LoadSummary};
use super::row::Lane;
use super::search::{self, ResidualGraph, SearchTask};
use super::stencil::{Planar4, Planar8, RoofDual, RuntimeStencil, Spatial6, StaticStencil};
use super::tiles::{Span, View};
use super::{Grid, InstructionSet, discharge};
use crate::{Capacity, Error};

/// A capacity type whose kernels are compiled here, once, and not again in every dependent crate.
pub trait Precompiled: Sized {
    fn select_kernels(set: InstructionSet, layout: &Layout) -> Option<Kernels<Self>>
    where
        Self: Capacity;

    /// The difference, or the nearest value to it.
    fn saturating_sub(self, other: Self) -> Self;
}

macro_rules! impl_precompiled {
    ($($type:ty: $subtract:expr),*) => {$(
        impl Precompiled for $type {
            #[inline(never)]
            fn select_kernels(set: InstructionSet, layout: &Layout) -> Option<Kernels<Self>> {
                set.to_level().map(|level| Kernels::select(level, layout))
            }

            #[inline(always)]
            fn saturating_sub(self, other: Self) -> Self {
                $subtract(self, other)
            }
        }
    )*};
}
impl_precompiled!(i32: i32::saturating_sub, i64: i64::saturating_sub, f32: std::ops::Sub::sub, f64: std::ops::Sub::sub);

/// The kernels, grouped by their type parameters to minimise the number of instantiations.
pub struct Kernels<C: Capacity> {
    pub loader: Box<dyn Loader<C>>,
    pub searcher: Box<dyn Searcher>,
    pub discharger: Box<dyn Discharger<C>>,
}

impl<C: Lane> Kernels<C> {
    fn select(level: Level, layout: &Layout) -> Self {
        match level {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(simd) => Self::select_stencil(simd, layout),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(simd) => Self::select_stencil(simd, layout),
            #[cfg(target_arch = "aarch64")]
            Level::Neon(simd) => Self::select_stencil(simd, layout),
            _ => Self::new::<_, RuntimeStencil>(get_portable_token()),
        }
    }

    fn select_stencil<S: Simd>(simd: S, layout: &Layout) -> Self {
        if const { cfg!(unoptimised) } {
            return Self::new::<S, RuntimeStencil>(simd);
        }
        match Some(layout.stencil()) {
            stencil if stencil == Planar4::STENCIL => Self::new::<S, Planar4>(simd),
            stencil if stencil == Planar8::STENCIL => Self::new::<S, Planar8>(simd),
            stencil if stencil == Spatial6::STENCIL => Self::new::<S, Spatial6>(simd),
            // Each unrolled kernel costs compile time, and this one is rare in 64 bits.
            stencil if const { size_of::<C>() == 4 } && stencil == RoofDual::STENCIL => {
                Self::new::<S, RoofDual>(simd)
            }
            _ => Self::new::<S, RuntimeStencil>(simd),
        }
    }

    fn new<S: Simd, U: StaticStencil>(simd: S) -> Self {
        Self {
            loader: Box::new(KernelSet::<S, RuntimeStencil>(simd, PhantomData)),
            searcher: Box::new(KernelSet::<S, U>(simd, PhantomData)),
            discharger: Box::new(KernelSet::<S, U>(simd, PhantomData)),
        }
    }
}

struct KernelSet<S, U>(S, PhantomData<U>);

/// Declares a trait, and implements it by running each body with the vector instructions enabled.
macro_rules! kernels {
    ($name:ident$(<$c:ident>)?, $simd:ident, $(
        fn $method:ident($($argument:ident: $type:ty),*) $(-> $output:ty)? { $body:expr }
    )*) => {
        pub trait $name$(<$c: Capacity>)?: Send + Sync {
            $(fn $method(&self, $($argument: $type),*) $(-> $output)?;)*
        }

        impl<S: Simd, U: StaticStencil, $($c: Lane)?> $name$(<$c>)? for KernelSet<S, U> {
            $(fn $method(&self, $($argument: $type),*) $(-> $output)? {
                let $simd = self.0;
                vectorize!($simd, $body)
            })*
        }
    };
}

kernels! {
    Loader<C>, simd,
    fn load(layout: &Layout, from: &Capacities<'_, C>, span: &mut Span<'_, C>) -> Result<LoadSummary<C>, Error> {
        load::load(simd, layout, from, span)
    }
    fn check_terminals(layout: &Layout, capacities: &Capacities<'_, C>, tiles: Range<usize>) -> Result<(), Error> {
        load::check_terminals(simd, layout, capacities, tiles)
    }
    fn replace_terminals(layout: &Layout, old_and_new: [&Capacities<'_, C>; 2], span: &mut Span<'_, C>) -> Result<LoadSummary<C>, Error> {
        load::replace_terminals(simd, layout, old_and_new, span)
    }
    fn refresh(span: &mut Span<'_, C>, fixed_sink_side: Option<&[TileBitset]>) {
        load::refresh(simd, span, fixed_sink_side)
    }
    fn compute_terminal_cost(grid: &Grid<'_, C>) -> CutCost<C::Total> {
        grid.compute_terminal_cost(simd)
    }
    fn sum_positive_excess(tiles: View<'_, C>) -> C::Total {
        flow_value::sum_positive_excess(tiles)
    }
}

kernels! {
    Searcher, simd,
    fn search(graph: ResidualGraph<'_>, task: &mut SearchTask<'_>, levels: Range<usize>) {
        search::search::<S, U>(simd, graph, task, levels)
    }
    fn merge_reached(layout: &Layout, frontier: &mut Frontier, tiles: Range<usize>, from: &Frontier) {
        frontier.merge_reached::<S, U>(simd, layout, tiles, from)
    }
    fn shift_bitsets(layout: &Layout, tile: usize, sets: &[TileBitset], stride: usize, into: &mut [TileBitset]) {
        bitset::shift_by_each_step::<S, U>(simd, layout, tile, (sets, stride), into)
    }
    fn extend_reached(layout: &Layout, unsaturated: &[TileBitset], reached: &mut [TileBitset]) {
        frontier::extend_reached::<S, U>(simd, layout, unsaturated, reached)
    }
}

kernels! {
    Discharger<C>, simd,
    fn scan(layout: &Layout, span: &mut Span<'_, C>, scratch: &mut [[C; 16]], tiles: Range<usize>, forward: bool, max_height: u16) -> usize {
        discharge::scan::<S, C, U>(simd, layout, span, scratch, tiles, forward, max_height)
    }
}
